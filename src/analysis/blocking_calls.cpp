#include "analysis/blocking_calls.hpp"

namespace warpsight::analysis {

bool BlockingCalls::is_asynchronous(const model::Call& call) const {
  return dictionary_->text(call.api).find("Async") != std::string_view::npos;
}

void BlockingCalls::add(const model::Call& call) {
  using enum model::CallRole;
  if (call.role == launch || call.captured) return;
  transfers_.add(call);
  const bool waits =
      call.role == sync_context || call.role == sync_stream || call.role == sync_event;
  const bool allocates = (call.role == allocate || call.role == release) && !is_asynchronous(call);
  if (latest_gpu_ == nullptr || (!waits && !allocates)) return;
  const auto own = gpu_of_thread_.find(call.thread);
  (own != gpu_of_thread_.end() ? own->second : latest_gpu_)
      ->add_call(call, waits ? Waste::blocking_synchronization : Waste::allocation_in_loop);
}

void BlockingCalls::add(const model::Copy& copy, WasteSweep& gpu) {
  if (latest_gpu_ == nullptr) latest_gpu_ = &gpu;
  gpu.add_transfer(copy, copy.bytes <= tiny_copy_bytes && copy.graph_node == 0);
  const auto call = transfers_.take(copy);
  const bool with_host = copy.direction == model::Direction::to_device ||
                         copy.direction == model::Direction::from_device;
  if (!call || !with_host) return;
  if (!is_asynchronous(*call)) return gpu.add_call(*call, Waste::synchronous_copies);
  if (copy.pageable) gpu.add_call(*call, Waste::pageable_copies);
}

void BlockingCalls::add(const model::Memset& memset, WasteSweep& gpu) {
  gpu.add_transfer(memset, false);
  const auto call = transfers_.take(memset);
  if (call && !is_asynchronous(*call)) gpu.add_call(*call, Waste::synchronous_memsets);
}

}  // namespace warpsight::analysis
