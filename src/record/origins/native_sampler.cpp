#include "record/origins/native_sampler.hpp"

#include <cerrno>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight::record {
namespace {

// Each takes a little of the memory that a user may lock.
constexpr std::size_t most_probes = 64;

// A filter can kill a process for a call. `run` has tried this one under the filters that it has.
bool filters_allow_probes() {
  const auto tried = parse_integer<int>(environment_value(probed_filters_variable).value_or(""));
  return seccomp_filter_count() <= tried.value_or(0);
}

}  // namespace

NativeSampler::Sighting NativeSampler::look_at(model::ThreadId thread, model::StackId python) {
  cpython::Blockage blockage;
  // The thread may block or wake in between.
  for (int tries = 0; tries < 2; ++tries) {
    blockage = tasks_.blockage(thread);
    const auto seen = blockage.wait == model::Wait::none
                          ? look_at_running(thread, python)
                          : look_at_blocked(thread, blockage, python);
    if (seen) return *seen;
  }
  return {python, blockage.wait};
}

std::optional<NativeSampler::Sighting> NativeSampler::look_at_blocked(
    model::ThreadId thread, const cpython::Blockage& blockage, model::StackId python) {
  if (blockage.pc == 0) return Sighting{python, blockage.wait};
  memory_.forget();
  const auto read = [this](Address slot) { return load(memory_, slot); };
  const auto cpu_time = tasks_.cpu_time(thread);
  const std::int64_t time = now_ns();
  const model::StackId stack =
      stacks_.of_other_thread({blockage.pc, blockage.sp}, read, python).stack;
  if (tasks_.blockage(thread) != blockage || tasks_.cpu_time(thread) != cpu_time)
    return std::nullopt;
  return Sighting{stack, blockage.is_mutex ? model::Wait::lock : blockage.wait, time};
}

std::optional<NativeSampler::Sighting> NativeSampler::look_at_running(model::ThreadId thread,
                                                                      model::StackId python) {
  if (!may_probe_) return std::nullopt;
  if (!probes_.contains(thread)) {
    if (probes_.size() == most_probes) probes_.erase(probes_.begin());
    const int problem = filters_allow_probes()
                            ? probes_.try_emplace(thread, thread).first->second.problem()
                            : EPERM;
    if (problem != 0) {
      probes_.erase(thread);
      may_probe_ = problem == ESRCH || !probes_.empty();
      if (!may_probe_)
        journal_->remark(model::GapKind::running_code_not_sampled, errno_text(problem));
      return std::nullopt;
    }
  }
  const std::optional<StackCopy> copy = probes_.at(thread).capture();
  if (!copy) return std::nullopt;
  const auto read = [&](Address slot) {
    const std::size_t index = (slot - copy->registers.sp) / sizeof slot;
    return index < copy->words.size() ? copy->words[index] : 0;
  };
  const auto [stack, is_in_io] = stacks_.of_other_thread(copy->registers, read, python);
  return Sighting{stack, is_in_io ? model::Wait::io : model::Wait::none, copy->time};
}

}  // namespace warpsight::record
