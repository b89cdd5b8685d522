// How `warpsight run` gets the recorder into a program. What it records is in RecordOptions.
#pragma once

namespace warpsight::model {

inline constexpr const char* recorder_file_name = "libwarpsight_recorder.so";
inline constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* nvtx_injection_variable = "NVTX_INJECTION64_PATH";
inline constexpr const char* capture_variable = "WARPSIGHT_CAPTURE";
/// Which `run` started the program, and where its processes answer the roll call.
inline constexpr const char* launcher_variable = "WARPSIGHT_LAUNCHER";
/// The site's folder, into which every GPU process that no `run` started is sampled.
inline constexpr const char* node_variable = "WARPSIGHT_NODE";
/// The first argument of the command, where it is such a process's monitor.
inline constexpr const char* node_monitor_argument = "--monitor-node-job";

}  // namespace warpsight::model
