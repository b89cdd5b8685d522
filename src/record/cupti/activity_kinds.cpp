#include "record/cupti/activity_kinds.hpp"

#include "record/cupti/activity_records.hpp"

namespace warpsight::record {

ActivityKinds::ActivityKinds(const driver::Cupti& cupti, const Subscription& subscription)
    : cupti_(&cupti),
      subscription_(&subscription),
      has_peer_copy_fault_(cupti.api_version() < driver::Cupti::version_13_5) {}

CUptiResult ActivityKinds::apply(CUpti_ActivityKind kind) {
  // Before 13.5, asking for peer copies can make a graph with copy nodes fail to launch, even after
  // the kind is off again. They come with the other copies anyway, which PyTorch's profiler relies
  // on.
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && has_peer_copy_fault_) return CUPTI_SUCCESS;
  const bool wanted = ours_[kind] || guests_[kind];
  if (wanted == enabled_[kind]) return CUPTI_SUCCESS;
  const CUptiResult result = subscription_->switch_kind(kind, wanted);
  if (result == CUPTI_SUCCESS) enabled_[kind] = wanted;
  return result;
}

CUptiResult ActivityKinds::trace_work(bool on) {
  const std::scoped_lock lock(mutex_);
  CUptiResult worst = CUPTI_SUCCESS;
  for (const CUpti_ActivityKind kind : activity_kinds) {
    ours_[kind] = on;
    if (const CUptiResult result = apply(kind); result != CUPTI_SUCCESS) worst = result;
  }
  ours_[migration_kind] = on && migrations_ == CUPTI_SUCCESS;
  std::ignore = apply(migration_kind);
  return worst;
}

CUptiResult ActivityKinds::trace_migrations() {
  const std::scoped_lock lock(mutex_);
  if (migrations_) return *migrations_;
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
  for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT})
    counters.push_back(
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1});
  migrations_ = cupti_->configure_migrations != nullptr
                    ? cupti_->configure_migrations(counters.data(), counters.size())
                    : CUPTI_ERROR_NOT_SUPPORTED;
  ours_[migration_kind] =
      migrations_ == CUPTI_SUCCESS && ours_[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
  if (const CUptiResult result = apply(migration_kind); result != CUPTI_SUCCESS)
    migrations_ = result;
  return *migrations_;
}

CUptiResult ActivityKinds::trace_whole_graphs() {
  const std::scoped_lock lock(mutex_);
  ours_[CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = whole_graphs_ = true;
  return apply(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
}

CUptiResult ActivityKinds::switch_for_guest(CUpti_ActivityKind kind, bool on) {
  if (static_cast<std::size_t>(kind) >= guests_.size()) return CUPTI_ERROR_INVALID_KIND;
  const std::scoped_lock lock(mutex_);
  guests_[kind] = on;
  const CUptiResult result = apply(kind);
  if (result != CUPTI_SUCCESS) guests_[kind] = false;
  return result;
}

void ActivityKinds::forget() {
  const std::scoped_lock lock(mutex_);
  ours_ = guests_ = enabled_ = {};
  migrations_.reset();
}

}  // namespace warpsight::record
