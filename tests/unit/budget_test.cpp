#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "hand_built.hpp"
#include "timeline/busy_curve.hpp"

namespace warpsight::test {
namespace {

using Budgets = HandBuilt;

RC_GTEST_FIXTURE_PROP(Budgets, AddUpForAnyEvents, ()) {
  const auto below = [](std::int64_t limit) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, limit));
  };
  const auto id = begin();
  const std::array ranges{"step", "Optimizer.step#SGD.step", "enumerate(DataLoader)#__next__"};
  const std::array roles{std::pair("cudaMalloc", model::CallRole::allocate),
                         std::pair("cudaStreamSynchronize", model::CallRole::sync_stream)};
  std::int64_t now = millisecond;
  std::int64_t first = model::end_of_time;
  std::int64_t last = 0;
  for (std::int64_t left = 1 + below(300); left > 0; --left) {
    now += below(below(10) == 0 ? 300 * millisecond : 50'000);
    const std::int64_t length = 1 + below(2 * millisecond);
    stream = static_cast<model::StreamId>(7 + below(2));
    switch (left == 1 ? 0 : below(8)) {
      case 1:
        call("cudaMemcpyAsync", model::CallRole::copy, now, length);
        batch.copies.push_back({work(now + 1, length), 1024, 1, model::Direction::to_device});
        break;
      case 2: {
        const auto [api, role] = roles.at(below(2));
        call(api, role, now, length);
        break;
      }
      case 3:
        batch.ranges.push_back({now, length, thread, path({ranges.at(below(3))})});
        break;
      case 4:
        batch.host_samples.push_back({now, thread, {}, static_cast<model::ThreadState>(below(3))});
        break;
      default:
        kernel(below(3) == 0 ? "ncclDevKernel_AllReduce" : "gemm", now, length);
        first = std::min(first, now);
        last = std::max(last, now + length);
    }
    if (below(20) == 0) send(id);
  }
  end(id);

  const report::DeviceRow gpu = result().devices.at(0);
  std::uint64_t sum = 0;
  for (const BudgetEntry& row : gpu.budget.rows) sum += row.time_ns;
  RC_ASSERT(sum == gpu.budget.total);
  RC_ASSERT(gpu.budget.computing <= static_cast<std::uint64_t>(gpu.busy_time.count()));
  if (const auto& steps = gpu.budget.steps) {
    RC_ASSERT(sum == steps->total_ns);
    RC_ASSERT(sum == static_cast<std::uint64_t>(steps->until - steps->from));
  } else {
    RC_ASSERT(sum >= static_cast<std::uint64_t>(last - first));
    RC_ASSERT(sum <= static_cast<std::uint64_t>(now + 2 * millisecond + 1 - first));
  }
}

class Waits : public HandBuilt, public testing::WithParamInterface<bool> {};

TEST_P(Waits, OfPyTorchAreAdvisedAgainstOnlyWithALine) {
  const bool has_line = GetParam();
  const auto line = dictionary.intern(model::StackNode{{name("/a/train.py"), name("f"), 7}});
  const auto at = dictionary.intern(model::Site{.stack = line});
  const auto id = begin();
  for (std::int64_t start = millisecond; start < 40 * millisecond; start += 2 * millisecond) {
    kernel("gemm", start, millisecond, at);
    batch.ranges.push_back({start - 5, 9, thread, path({"Optimizer.step#SGD.step"})});
    call("cudaStreamSynchronize", model::CallRole::sync_stream, start + 9, millisecond).site =
        has_line ? at : model::SiteId::none;
  }
  end(id);
  const report::DeviceRow gpu = result().devices.at(0);
  EXPECT_GT(gpu.budget.by_cause()[Cause::synchronization], gpu.budget.total / 3);
  EXPECT_EQ(gpu.waste.losses.contains(report::Waste::blocking_synchronization), has_line);
}

INSTANTIATE_TEST_SUITE_P(, Waits, testing::Bool());

// With pin_memory=True, a thread of the DataLoader is sampled too, and inherits the range.
TEST_F(Budgets, AWaitForDataHasTheLineOfTheThreadThatWaits) {
  const auto loading = path({"enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"});
  const auto site_at = [&](const char* file) {
    const auto line = dictionary.intern(model::StackNode{{name(file), name("f"), 7}});
    return dictionary.intern(model::Site{.range = loading, .stack = line});
  };
  const auto id = begin();
  for (std::int64_t start = millisecond; start < 200 * millisecond; start += 10 * millisecond) {
    kernel("gemm", start, millisecond);
    batch.ranges.push_back({start + millisecond, 8 * millisecond, thread, loading});
    batch.host_samples.push_back({start + 3 * millisecond, thread, site_at("/a/train.py")});
    batch.host_samples.push_back(
        {start + 4 * millisecond, model::ThreadId{999}, site_at("/a/pinning.py")});
  }
  end(id);
  const auto loss = result().devices.at(0).waste.losses.at(report::Waste::data_loading);
  EXPECT_EQ(loss.place.file, "/a/train.py");
  EXPECT_EQ(loss.time_at_place, loss.time);
}

class ModuleLoads : public HandBuilt, public testing::WithParamInterface<bool> {};

// As cuDNN's attention does for each new length, both forward and backward.
TEST_P(ModuleLoads, TakeTheTimeOfTheCallThatLedToThem) {
  const bool by_autograd = GetParam();
  const auto site_at = [&](std::uint32_t line) {
    const auto stack = dictionary.intern(model::StackNode{{name("/a/train.py"), name("f"), line}});
    return dictionary.intern(model::Site{.stack = stack});
  };
  const model::ThreadId python = by_autograd ? model::ThreadId{999} : thread;
  const auto id = begin();
  for (std::int64_t start = millisecond; start < 1000 * millisecond; start += 100 * millisecond) {
    kernel("gemm", start, 10 * millisecond, site_at(1));
    for (std::int64_t after = 15; after < 100; after += 10) {
      const std::uint32_t line = after < 40 ? 2 : (by_autograd ? 4 : 3);
      batch.host_samples.push_back({start + after * millisecond, python, site_at(line)});
    }
    call("cuLibraryLoadData", model::CallRole::load_module, start + 99 * millisecond, 1000).site =
        site_at(3);
  }
  end(id);
  const report::DeviceRow gpu = result().devices.at(0);
  const auto share_of = [&](Cause cause) {
    return gpu.budget.percent_of(gpu.budget.by_cause()[cause]);
  };
  EXPECT_NEAR(share_of(Cause::compilation), 59, 2);
  EXPECT_NEAR(share_of(Cause::host), 30, 2);
  const auto loss = gpu.waste.losses.at(report::Waste::recompilation);
  EXPECT_EQ(loss.place.line, 3);
  EXPECT_EQ(loss.reason, report::Reason::compiled_by_library);
}

INSTANTIATE_TEST_SUITE_P(, ModuleLoads, testing::Bool());

TEST(PublicTrace, GivesStepsBudgetAndLines) {
  const Trace trace = Trace::open(EXAMPLES "/wasteful.warpsight");
  EXPECT_EQ(trace.steps().value().count, 400);
  EXPECT_EQ(to_string(trace.steps().value().source), "optimizer");
  EXPECT_EQ(trace.budget().at(0).cause, Cause::copy);
  EXPECT_EQ(trace.budget().at(0).place.line, 26);
  const StepKind kind = trace.step_kinds().at(0);
  EXPECT_EQ(kind.steps.count, 400);
  EXPECT_EQ(trace.loops().at(0).rounds, 400);
  EXPECT_EQ(kind.budget.at(0).time_ns, trace.budget().at(0).time_ns);
  EXPECT_EQ(trace.lines().at(0).line, 28);
  EXPECT_EQ(trace.lines().at(0).kernel_executions, 5600);
}

TEST(BusyCurve, ShowsAGapAndCountsOverlapOnce) {
  timeline::BusyCurve curve;
  constexpr std::int64_t part = 1 << 20;
  curve.add(3 * part, 4 * part);
  curve.add(0, part);
  curve.add(part / 2, 2 * part);
  curve.settle(model::end_of_time);
  using Point = std::array<std::int64_t, 3>;
  EXPECT_EQ(curve.points(),
            (std::vector<Point>{
                {0, 100, 100}, {2 * part, 0, 0}, {3 * part, 100, 100}, {4 * part, 0, 0}}));
}

}  // namespace
}  // namespace warpsight::test
