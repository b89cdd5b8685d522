#include "model/backward_stack.hpp"

#include <algorithm>

#include "model/frameworks/roles.hpp"

namespace warpsight::model {

StackId backward_stack(Dictionary& dictionary, StackId forward, StackId running) {
  if (running == StackId::none) return forward;
  if (forward == StackId::none) return running;
  const std::vector<StackNode> frames = dictionary.nodes(running);
  const auto has = [&](Role role) {
    return [&dictionary, role](const Frame& frame) { return dictionary.frame_has(role, frame); };
  };
  // A thread that calls backward() also runs nodes, and not always those of its own call.
  const auto called =
      std::find_if(frames.rbegin(), frames.rend(), has(Role::starts_backward)).base();
  const auto checkpoints = has(Role::checkpoints_activations);
  // The first node that needs a value recomputes the whole region, and not just its own line.
  if (std::any_of(called, frames.end(), checkpoints)) {
    const std::vector<StackNode> outer = dictionary.nodes(forward);
    const auto region = std::find_if(outer.begin(), outer.end(), checkpoints);
    if (region != outer.end()) forward = region->parent;
  }
  std::for_each(called, frames.end(), [&](const Frame& frame) {
    forward = dictionary.intern(StackNode{frame, forward});
  });
  return forward;
}

}  // namespace warpsight::model
