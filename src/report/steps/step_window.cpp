#include "report/steps/step_window.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "warpsight/error.hpp"

namespace warpsight::report {
namespace {

std::string repeated_ranges(const Report& report) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (const RangeRow& range : report.ranges) {
    const std::string name = shorten(printable(range.path.back()), 60);
    if (range.occurrences > 1 && range.kernels > 0 && names.size() < most_named &&
        std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  return names.empty() ? "No range repeats, so leave the option out."
                       : "These repeat: " + join(names, ", ") + ".";
}

}  // namespace

void expect_steps(const Report& report, const resolve::StepChoice& choice) {
  if (report.steps() != nullptr || (!choice.range && !choice.span && choice.loops.empty())) return;
  std::uint64_t found = 0;
  for (const DeviceRow& gpu : report.devices) found = std::max(found, gpu.budget.steps_found);
  if (found > 0) {
    fail(ErrorKind::bad_input, "The run's last step is {0}. Choose among 1:{0}.", found);
  }
  if (!choice.loops.empty())
    fail(ErrorKind::bad_input, "That loop launched no kernel. Choose another with --by loop.");
  if (choice.range) {
    fail(ErrorKind::bad_input, "No range named {} closed after work on a GPU. {}",
         printable(*choice.range), repeated_ranges(report));
  }
  fail(ErrorKind::bad_input,
       "No steps were found to choose among. Name a loop or an NVTX range with --step.");
}

StepWindow::StepWindow(const Report& report) : lead_{report.steps()->from, report.steps()->until} {
  for (const DeviceRow& row : report.devices) {
    if (const auto& steps = row.budget.steps) spans_[row.gpu] = {steps->from, steps->until};
  }
}

StepWindow::Span StepWindow::span_of(resolve::GpuId gpu) const {
  const auto span = spans_.find(gpu);
  return span == spans_.end() ? lead_ : span->second;
}

const resolve::Events& StepWindow::narrow(const resolve::Events& events) {
  events_ = events;
  batch_ = *events.batch;
  events_.batch = &batch_;
  const auto outside = [&](const auto& work) { return !span_of(work.gpu).holds(work->start); };
  std::erase_if(events_.kernels, outside);
  std::erase_if(events_.copies, outside);
  std::erase_if(events_.memsets, outside);
  std::erase_if(events_.unknown_work, outside);
  Span host = lead_;
  for (const auto& [number, device] : events.process->devices) {
    if (device.used && spans_.contains(device.gpu)) host = span_of(device.gpu);
  }
  std::erase_if(batch_.ranges, [&](const model::Range& range) {
    return range.duration < 0 ? range.start >= host.until
                              : !host.holds(range.start + range.duration - 1);
  });

  std::erase_if(batch_.page_faults, [&](const auto& fault) { return !host.holds(fault.start); });
  std::erase_if(batch_.samples, [&](const auto& sample) { return !host.holds(sample.time); });
  // What was folded into totals has no time, and came before any step that is still there.
  events_.kernel_totals.clear();
  batch_.transfer_totals.clear();
  return events_;
}

}  // namespace warpsight::report
