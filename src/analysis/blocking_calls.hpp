#pragma once

#include <unordered_map>

#include "analysis/transfer_calls.hpp"
#include "analysis/waste.hpp"

namespace warpsight::analysis {

/// Gives a process's blocking calls to the GPU that they held up. Calls name no GPU, so that is the
/// one that their thread last launched on.
class BlockingCalls {
 public:
  explicit BlockingCalls(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  void launched_on(WasteSweep& gpu, std::uint32_t thread) {
    if (&gpu != latest_gpu_ || thread != latest_thread_) gpu_of_thread_[thread] = &gpu;
    latest_gpu_ = &gpu;
    latest_thread_ = thread;
  }
  /// Give it a batch's calls after its kernels, and before its copies and memsets.
  void add(const model::Call& call);
  void add(const model::Copy& copy, WasteSweep& gpu);
  void add(const model::Memset& memset, WasteSweep& gpu);

 private:
  bool is_asynchronous(const model::Call& call) const;

  const model::Dictionary* dictionary_;
  TransferCalls transfers_;
  std::unordered_map<std::uint32_t, WasteSweep*> gpu_of_thread_;
  WasteSweep* latest_gpu_ = nullptr;
  std::uint32_t latest_thread_ = model::no_id;
};

}  // namespace warpsight::analysis
