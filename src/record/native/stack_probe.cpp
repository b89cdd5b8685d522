#include "record/native/stack_probe.hpp"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "base/host.hpp"
#include "base/timespec.hpp"

namespace warpsight::record {
namespace {

constexpr std::uint64_t probe_period = 50'000;
constexpr std::size_t copied_stack_bytes = 16 << 10;
constexpr std::size_t ring_data_bytes = 64 << 10;

// The frame pointer, the stack pointer and the instruction pointer, in that order.
#ifdef __x86_64__
constexpr std::uint64_t probed_registers = 0b111ULL << 6U;
#else
constexpr std::uint64_t probed_registers = 0b1101ULL << 29U;
#endif

std::size_t ring_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) + ring_data_bytes;
}

int open_timer(model::ThreadId thread, bool sees_kernel) {
  perf_event_attr timer{};
  timer.size = sizeof timer;
  timer.type = PERF_TYPE_SOFTWARE;
  timer.config = PERF_COUNT_SW_TASK_CLOCK;
  timer.sample_period = probe_period;
  timer.sample_type =
      PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  timer.sample_regs_user = probed_registers;
  timer.sample_stack_user = copied_stack_bytes;
  timer.wakeup_events = 1;
  timer.clockid = CLOCK_MONOTONIC;
  timer.use_clockid = timer.disabled = timer.exclude_hv = 1;
  timer.exclude_kernel = sees_kernel ? 0 : 1;
  return static_cast<int>(
      syscall(SYS_perf_event_open, &timer, number_of(thread), -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

StackProbe::StackProbe(model::ThreadId thread) : event_(open_timer(thread, true)) {
  sees_kernel_ = static_cast<bool>(event_);
  if (!event_) event_ = FileDescriptor(open_timer(thread, false));
  void* ring =
      event_ ? mmap(nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0)
             : MAP_FAILED;
  problem_ = ring == MAP_FAILED ? errno : 0;
  if (ring != MAP_FAILED) ring_ = ring;
}

StackProbe::~StackProbe() {
  if (ring_ != nullptr) munmap(ring_, ring_bytes());
}

std::optional<StackCopy> StackProbe::capture() {
  if (ring_ == nullptr) return std::nullopt;
  auto& control = *static_cast<perf_event_mmap_page*>(ring_);
  const auto head = [&] { return std::atomic_ref(control.data_head).load(); };
  std::atomic_ref(control.data_tail).store(head());
  if (!sees_kernel_) ioctl(event_.get(), PERF_EVENT_IOC_RESET, 0);
  pollfd wake{event_.get(), POLLIN, 0};
  poll(&wake, 1, 0);  // This forgets a sample that came too late for the last capture.
  is_limited_ ? ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0)
              : ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);
  constexpr timespec patience{0, 5 * probe_period};
  ppoll(&wake, 1, &patience, nullptr);
  ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
  is_limited_ = head() == control.data_tail;
  return is_limited_ ? std::nullopt : take_sample();
}

std::optional<StackCopy> StackProbe::take_sample() {
  const auto& control = *static_cast<perf_event_mmap_page*>(ring_);
  constexpr std::size_t word_bytes = sizeof(std::uint64_t);
  const auto* data =
      static_cast<const std::uint64_t*>(ring_) + (ring_bytes() - ring_data_bytes) / word_bytes;
  const auto word = [&](std::uint64_t index) {
    return data[(control.data_tail / word_bytes + index) % (ring_data_bytes / word_bytes)];
  };
  enum : std::uint8_t { header, time, time_run, abi, fp, sp, pc, room, stack };
  if (static_cast<std::uint32_t>(word(header)) != PERF_RECORD_SAMPLE ||
      word(abi) != PERF_SAMPLE_REGS_ABI_64 || word(room) == 0 || word(room) > copied_stack_bytes)
    return std::nullopt;
  // A timer that was first due in the kernel shows only where the thread went afterwards.
  if (!sees_kernel_ && word(time_run) > 7 * probe_period / 4) return std::nullopt;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  StackCopy copy{now_ns() - (nanoseconds_of(now) - static_cast<std::int64_t>(word(time))),
                 {word(pc), word(sp), word(fp)}};
  copy.words.resize(std::min(word(stack + word(room) / word_bytes), word(room)) / word_bytes);
  for (std::size_t at = 0; at < copy.words.size(); ++at) copy.words[at] = word(stack + at);
  return copy;
}

}  // namespace warpsight::record
