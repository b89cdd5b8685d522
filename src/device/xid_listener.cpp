#include "device/xid_listener.hpp"

#include "device/asking.hpp"

namespace warpsight::device {

XidListener::XidListener(const Device& gpu) {
  if (nvml().create_event_set(&events_) != NVML_SUCCESS) {
    events_ = nullptr;
    return;
  }
  listening_ = nvml().register_events(Asking(gpu).handle(), nvmlEventTypeXidCriticalError,
                                      events_) == NVML_SUCCESS;
}

XidListener::~XidListener() {
  if (events_ != nullptr) nvml().free_event_set(events_);
}

std::vector<std::uint64_t> XidListener::take() {
  constexpr std::size_t most_at_once = 1024;
  std::vector<std::uint64_t> xids;
  nvmlEventData_t event{};
  while (listening_ && xids.size() < most_at_once &&
         nvml().wait_for_event(events_, &event, 0U) == NVML_SUCCESS)
    xids.push_back(event.eventData);
  return xids;
}

}  // namespace warpsight::device
