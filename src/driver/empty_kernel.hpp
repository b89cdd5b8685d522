#pragma once

namespace warpsight::driver {

/// Starts CUDA, runs a kernel that does nothing on the first visible GPU, and waits for it. Throws
/// Error, naming the call that failed.
void run_empty_kernel();

}  // namespace warpsight::driver
