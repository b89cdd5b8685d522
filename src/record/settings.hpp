// How `warpsight run` tells the injected recorder what to do.
#pragma once

namespace warpsight::record {

inline constexpr const char* recorder_file_name = "libwarpsight_recorder.so";
inline constexpr const char* capture_variable = "WARPSIGHT_CAPTURE";
inline constexpr const char* all_calls_variable = "WARPSIGHT_ALL_CALLS";

}  // namespace warpsight::record
