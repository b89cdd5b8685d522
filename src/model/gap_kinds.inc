// GAP(number, name, what it hides, as in Hidden).
// Captures store the numbers, and JSON has the names: both stay.
// views/gaps.cpp words each.

// From a recorder, or from another tool that says what it lost.
GAP(0, other, kernels)
GAP(1, not_recorded, a_process)
GAP(2, slow_disk, kernels)
GAP(3, write_failed, kernels)
GAP(4, recorder_out_of_memory, kernels)
GAP(5, recorder_started_late, kernels)
GAP(6, unsized_arrays, nothing)
GAP(8, whole_graphs, kernels)
GAP(9, no_cuda_events, nothing)
GAP(10, profiler_warning, kernels)
GAP(11, profiler_buffers_full, kernels)
GAP(12, cut_export, kernels)
GAP(13, unwatched_calls, calls)
GAP(14, unwritten_process, a_process)
GAP(15, lost_kernels, kernels)
GAP(16, impossible_duration, nothing)
GAP(17, counter_mode, kernels)
GAP(18, trace_event_limit, kernels)
GAP(19, window_refused, nothing)
GAP(20, handed_over, calls)
GAP(21, core_dumps, calls)
GAP(22, device_launches, kernels)
GAP(23, disk_nearly_full, kernels)

// From reading a file.
GAP(30, damaged_segment, kernels)
GAP(31, missing_segment, kernels)
GAP(32, damaged_header, kernels)
GAP(33, empty_file, nothing)
GAP(34, cut_file, kernels)
GAP(35, invalid_json, kernels)
GAP(36, damaged_compression, kernels)
GAP(37, unreadable_events, kernels)
GAP(38, timeless_events, kernels)
GAP(39, file_without_gpu_events, nothing)
GAP(40, deleted_segment, kernels)
GAP(41, missing_process, a_process)
GAP(42, missing_launcher, nothing)
GAP(43, unreadable_segment, kernels)
GAP(44, skipped_file, nothing)
GAP(45, mixed_processes, calls)

// From checking the events against each other.
GAP(60, never_used_cuda, nothing)
GAP(61, no_gpu_work, nothing)
GAP(62, still_running, nothing)
GAP(63, launcher_running, nothing)
GAP(64, cut_short, nothing)
GAP(65, launcher_cut_short, nothing)
GAP(66, untimed_kernels, nothing)
GAP(67, dropped_kernels, kernels)
GAP(68, dropped_events, calls)
GAP(69, unrecorded_launches, nothing)
GAP(70, paused, nothing)
GAP(71, deleted_by_keep, nothing)
GAP(72, missing_rank, nothing)
GAP(73, between_windows, nothing)
GAP(74, standby, nothing)
GAP(75, whole_replays, nothing)

// From 200 on.
#define REMARK(number, name) GAP(number, name, nothing)
#include "model/remark_kinds.inc"
#undef REMARK
