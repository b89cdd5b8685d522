// Keeps what each module says of its kernels as it is loaded, and writes that down for those that
// run.
#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "model/events.hpp"

namespace warpsight::record {

class KernelCodes {
 public:
  explicit KernelCodes(model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// On any thread.
  void add_module(std::string_view cubin);
  /// These two are for the worker. The first adds a row for each kernel that is new.
  void describe_kernels(model::Batch& batch);
  void start_over() { described_.clear(); }

 private:
  model::Dictionary* dictionary_;
  std::unordered_set<std::uint64_t> described_;
  std::mutex mutex_;
  /// By a hash of the name and the registers, since most are never launched.
  std::unordered_map<std::uint64_t, model::KernelCode> codes_;
};

}  // namespace warpsight::record
