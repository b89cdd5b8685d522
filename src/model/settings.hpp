// How `warpsight run` tells the injected recorder what to do.
#pragma once

namespace warpsight::model {

inline constexpr const char* recorder_file_name = "libwarpsight_recorder.so";
inline constexpr const char* cuda_injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* nvtx_injection_variable = "NVTX_INJECTION64_PATH";
inline constexpr const char* capture_variable = "WARPSIGHT_CAPTURE";
inline constexpr const char* all_calls_variable = "WARPSIGHT_ALL_CALLS";
inline constexpr const char* keep_variable = "WARPSIGHT_KEEP_NS";
inline constexpr const char* blocking_variable = "CUDA_LAUNCH_BLOCKING";

}  // namespace warpsight::model
