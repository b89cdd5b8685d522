#pragma once

namespace warpsight::launch {

/// Launches one empty kernel in a forked child that has the recorder injected, and reads it back
/// from the capture. Throws Error, saying what went wrong instead. The caller must have one thread
/// and must not have started CUDA.
void record_trial_kernel();

}  // namespace warpsight::launch
