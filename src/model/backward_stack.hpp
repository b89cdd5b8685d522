#pragma once

#include "model/dictionary.hpp"

namespace warpsight::model {

/// The stack of work that PyTorch's autograd runs: that of the forward call, and below it what
/// autograd has called in Python, such as a custom function's `backward` or a recomputation.
/// `running` is the whole stack of the thread that does the work.
StackId backward_stack(Dictionary& dictionary, StackId forward, StackId running);

}  // namespace warpsight::model
