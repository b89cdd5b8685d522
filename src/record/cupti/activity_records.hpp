#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <unordered_set>

#include "driver/cupti.hpp"
#include "model/events.hpp"
#include "record/cupti/subscription.hpp"
#include "record/support/name_cache.hpp"

namespace warpsight::record {

inline constexpr std::array activity_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

inline constexpr auto migration_kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;

inline bool is_kernel(const CUpti_Activity& record) {
  return record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

/// Of the call that asked for it, if the record is of one of `activity_kinds`.
std::optional<model::Correlation> correlation_of_work(const CUpti_Activity& record);

/// Reads activity records through CUPTI 12.0's structs, which later releases only append to.
class ActivityDecoder {
 public:
  ActivityDecoder(const driver::Cupti& cupti, const Subscription& subscription,
                  model::Dictionary& dictionary);

  /// Records of whole graphs come in a pause too. Only those of the launches given here are kept.
  void expect_whole_graphs() { expects_whole_graphs_ = true; }
  void follow(std::span<const model::Launch> launches);
  void decode(std::span<std::uint8_t> buffer, model::Batch& batch);

 private:
  model::Kernel kernel_of(const CUpti_ActivityKernel9& record);
  model::Kernel kernel_of(const CUpti_ActivityGraphTrace& record);
  [[nodiscard]] model::Copy copy_of(const CUpti_Activity& record) const;

  const Subscription* subscription_;
  model::Dictionary* dictionary_;
  bool copies_are_batched_;
  NameCache names_;
  std::atomic<bool> expects_whole_graphs_ = false;
  std::unordered_set<model::Correlation> replays_;
};

}  // namespace warpsight::record
