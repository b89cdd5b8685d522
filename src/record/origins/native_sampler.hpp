// Finds where another thread of this process is in native code, and what it waits for. Linux tells
// where a blocked thread stands, and a StackProbe catches one that runs.
#pragma once

#include <map>

#include "cpython/tasks.hpp"
#include "record/native/native_stacks.hpp"

namespace warpsight::record {

/// For the host's sampler alone, on its own thread.
class NativeSampler {
 public:
  explicit NativeSampler(Journal& journal) : journal_(&journal), stacks_(journal) {}

  struct Sighting {
    model::StackId stack{};
    model::Wait wait = model::Wait::other;
    /// To catch a thread can take long enough for it to move on.
    std::int64_t time = now_ns();
  };
  /// Its stack goes on from `python`, and is only that where the native frames are not known.
  Sighting look_at(model::ThreadId thread, model::StackId python);
  void forget(model::ThreadId thread) { probes_.erase(thread); }
  void forget_all() { probes_.clear(); }

 private:
  std::optional<Sighting> look_at_blocked(model::ThreadId thread, const cpython::Blockage& blockage,
                                          model::StackId python);
  std::optional<Sighting> look_at_running(model::ThreadId thread, model::StackId python);

  Journal* journal_;
  NativeStacks stacks_;
  cpython::Tasks tasks_;
  SnapshotMemory memory_;
  std::map<model::ThreadId, StackProbe> probes_;
  bool may_probe_ = true;
};

}  // namespace warpsight::record
