#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "call_by_call.hpp"

namespace warpsight::test {
namespace {

/// With the loops of the source, and without them, as in the captures of earlier releases.
class ScriptLoops : public CallByCall, public testing::WithParamInterface<bool> {
 protected:
  void source_has(std::initializer_list<std::pair<std::uint32_t, std::uint32_t>> extents) {
    if (GetParam()) declare_loops(extents);
  }
};

TEST_P(ScriptLoops, ALoopThatOnlyCallsAModelIsNotItsLoopOverLayers) {
  source_has({{1, 2}});
  for (int step = 0; step < 20; ++step) call_model_at(line("main", 2));
  const auto report = finish();
  EXPECT_EQ(kinds_of(report), (Kinds{{"main", 20}}));
  EXPECT_EQ(rounds_of(report).front(), 20);
  EXPECT_EQ(report.loops.front().place.line, GetParam() ? 1 : 2);
}

TEST_P(ScriptLoops, OneCallOfAModelHasNoSteps) {
  source_has({});
  call_model_at(line("main", 2));
  EXPECT_EQ(finish().steps(), nullptr);
}

TEST_P(ScriptLoops, AServerHasPrefillAndDecodeAndWaitsForWork) {
  source_has({{1, 6}, {4, 6}});
  for (int request = 0; request < 6; ++request) {
    block_at(line("serve", 2), 900 * millisecond);
    {
      const Scope caller(*this, line("serve", 3));
      call_model_at(line("prefill", 20));
    }
    for (int token = 0; token < 7 + request; ++token) {
      {
        const Scope caller(*this, line("serve", 5));
        call_model_at(line("decode", 30));
      }
      read_at(line("serve", 6));
    }
  }
  const auto report = finish();
  EXPECT_EQ(kinds_of(report), (Kinds{{"decode", 57}, {"prefill", 6}}));
  EXPECT_NEAR(report.steps()->waiting_ns, 4500 * millisecond, millisecond);
  for (const report::KindRow& kind : report.step_kinds())
    EXPECT_NEAR(kind.budget.steps->max_ns, 18 * millisecond, millisecond);
  EXPECT_FALSE(report.lead()->waste.losses.contains(report::Waste::gpu_gaps));
}

TEST_P(ScriptLoops, BranchesOfOneLoopThatCallTheModelApartAreKinds) {
  source_has({{1, 6}});
  for (int round = 0; round < 60; ++round) {
    const Scope caller(*this, line("serve", round % 12 == 0 ? 3 : 5));
    call_model_at(round % 12 == 0 ? line("prefill", 20) : line("decode", 30));
  }
  EXPECT_EQ(kinds_of(finish()), (Kinds{{"decode", 55}, {"prefill", 5}}));
}

TEST_P(ScriptLoops, AnEvaluationIsNoPartOfATrainingStepAndAnExtraUpdateIsOneMore) {
  source_has({{1, 8}, {2, 4}, {40, 42}});
  for (int epoch = 0; epoch < 8; ++epoch) {
    for (int step = 0; step < 20; ++step) {
      call_model_at(line("main", 3));
      step_optimizer_at(line("main", 4));
    }
    step_optimizer_at(line("main", 5));
    const Scope caller(*this, line("main", 6));
    for (int step = 0; step < 6; ++step) {
      call_model_at(line("evaluate", 41));
      read_at(line("evaluate", 42));
    }
  }
  const auto report = finish();
  EXPECT_EQ(kinds_of(report), (Kinds{{"training", 168}, {"evaluate", 48}}));
  EXPECT_NEAR(report.steps()->max_ns, 19 * millisecond, millisecond);
}

TEST_P(ScriptLoops, ATrainingLoopThatIsBlockedOnAQueueWaitsForData) {
  source_has({{1, 4}});
  for (int step = 0; step < 20; ++step) {
    block_at(line("main", 2), 30 * millisecond);
    call_model_at(line("main", 3));
    step_optimizer_at(line("main", 4));
  }
  const auto report = finish();
  EXPECT_EQ(report.steps()->waiting_ns, 0);
  EXPECT_EQ(report.lead()->budget.rows.front().cause, Cause::data_loading);
}

TEST_P(ScriptLoops, ALineThatCallsAFunctionTwiceIsOneRound) {
  source_has({{1, 3}});
  for (int step = 0; step < 30; ++step) {
    for (const char* function : {"inner", "dot", "inner"}) {
      const Scope caller(*this, line("solve", 2));
      launch_at(line(function, 50, module));
    }
    launch_at(line("solve", 3));
  }
  const auto report = finish();
  EXPECT_EQ(kinds_of(report), (Kinds{{"solve", 30}}));
  EXPECT_EQ(rounds_of(report), std::vector<std::uint64_t>{30});
}

TEST_P(ScriptLoops, AWarmUpAndAShortTimedLoopBothCount) {
  source_has({{1, 2}, {3, 4}});
  for (int step = 0; step < 13; ++step) {
    const Scope caller(*this, line("main", step < 3 ? 2 : 4));
    call_model_at(line("train", 20));
    step_optimizer_at(line("train", 21));
  }
  EXPECT_EQ(kinds_of(finish()), (Kinds{{"training", 13}}));
}

INSTANTIATE_TEST_SUITE_P(, ScriptLoops, testing::Bool());

TEST_F(CallByCall, AStatementOfSeveralLinesIsOneRound) {
  declare_loops({{1, 6}});
  batch.source_loops.push_back({name(script), 2, 4, true});
  for (int step = 0; step < 30; ++step) {
    for (const std::uint32_t number : {2, 3, 2, 4, 2, 5}) launch_at(line("solve", number));
    const Scope caller(*this, line("solve", 6));
    for (const std::uint32_t number : {20, 21, 22, 21, 22, 21, 23}) launch_at(line("norm", number));
  }
  EXPECT_EQ(rounds_of(finish()), std::vector<std::uint64_t>{30});
}

TEST_F(CallByCall, AFunctionThatIsAllOfARoundShowsItsCallersLoop) {
  declare_loops({{1, 4}});
  for (int step = 1; step <= 40; ++step) {
    {
      const Scope caller(*this, line("solve", 2));
      for (const std::uint32_t number : {20, 21, 20, 22}) launch_at(line("advance", number));
    }
    if (step % 10 == 0) read_at(line("solve", 4));
  }
  const auto report = finish();
  EXPECT_EQ(rounds_of(report), std::vector<std::uint64_t>{40});
  EXPECT_EQ(kinds_of(report), (Kinds{{"solve", 40}}));
}

TEST_F(CallByCall, AHeadThatEveryRoundCallsIsNoKindOfItsOwn) {
  declare_loops({{1, 9}});
  for (int round = 0; round < 60; ++round) {
    launch_at(line("serve", 2));
    {
      const Scope caller(*this, line("serve", round % 12 == 0 ? 3 : 5));
      call_model_at(round % 12 == 0 ? line("prefill", 20) : line("decode", 30));
    }
    call_model_at(line("serve", 7));
  }
  const auto report = finish();
  EXPECT_EQ(kinds_of(report), (Kinds{{"decode", 55}, {"prefill", 5}}));
  EXPECT_NEAR(report.steps()->median_ns, 37 * millisecond, millisecond);
}

TEST_F(CallByCall, ALongLoopInAForwardPassThatRunsOnceIsTheStep) {
  declare_loops({{11, 13}});
  const Scope caller(*this, line("main", 1));
  for (int step = 0; step < 300; ++step) {
    for (const std::uint32_t number : {12, 13}) launch_at(line("forward", number));
  }
  EXPECT_EQ(kinds_of(finish()), (Kinds{{"forward", 300}}));
}

TEST_F(CallByCall, ABenchmarksRepeatsAreNoSteps) {
  for (int repeat = 0; repeat < 6; ++repeat) {
    wait_at(address(0x10));
    for (int step = 0; step < 50; ++step) launch_at(address(0x20));
    wait_at(address(0x30));
  }
  EXPECT_EQ(finish().steps()->count, 300);
}

TEST_F(CallByCall, AnInnerLoopWithTheOnlyRangeIsTheStepAsOnStandby) {
  for (int request = 0; request < 12; ++request) {
    launch_at(address(0x10));
    for (int token = 0; token < 10; ++token) {
      const std::int64_t start = now;
      launch_at(address(0x20));
      wait_at(address(0x30));
      batch.ranges.push_back({start, now + 6 - start, thread, path({"decode"})});
    }
    launch_at(address(0x40));
  }
  EXPECT_EQ(finish().steps()->count, 120);
}

TEST_F(CallByCall, OneCallThatLaunchesAListOfKernelsHasTheirPeriod) {
  for (int step = 0; step < 20; ++step) {
    for (const char* function : {"embed", "attend", "project", "sample"})
      kernel(function, now += 2000, 1000, here(address(0x10)));
  }
  EXPECT_EQ(finish().steps()->count, 20);
}

TEST_F(CallByCall, AKernelThatIsRecordedBeforeItsCallKeepsItsPlace) {
  for (int step = 0; step < 20; ++step) {
    launch_at(address(0x10));
    launch_at(address(0x20));
    if (step == 7) batch.calls.pop_back();
  }
  const auto report = finish();
  EXPECT_EQ(report.steps()->count, 20);
  EXPECT_NEAR(report.steps()->max_ns, 2 * millisecond, 100);
}

TEST_F(CallByCall, ALoopWhoseEveryLineIsSometimesSkippedHasAllItsRounds) {
  declare_loops({{1, 40}});
  std::minstd_rand random(static_cast<unsigned>(now));
  for (int step = 0; step < 200; ++step) {
    for (std::uint32_t number = 2; number <= 40; ++number) {
      if (random() % 3 == 0) launch_at(line("main", number));
    }
  }
  const auto report = finish();
  EXPECT_EQ(rounds_of(report), std::vector<std::uint64_t>{200});
  EXPECT_EQ(report.steps()->count, 200);
}

TEST_F(CallByCall, SettingUpOnAnotherThreadIsNoKind) {
  for (int layer = 0; layer < 12; ++layer) {
    launch_at(address(0x900), 1000);
    batch.launches.back().thread = batch.calls.back().thread = model::ThreadId{999};
  }
  for (int step = 0; step < 30; ++step) launch_at(address(0x10));
  EXPECT_EQ(kinds_of(finish()), (Kinds{{"step", 30}}));
}

TEST_F(CallByCall, ALoopOverStreamsIsNoStep) {
  for (int step = 0; step < 12; ++step) {
    for (const unsigned number : {7, 8, 9, 10, 11, 12}) {
      stream = model::StreamId{number};
      launch_at(address(0x10));
    }
    wait_at(address(0x20));
  }
  const auto report = finish();
  EXPECT_EQ(report.steps()->count, 12);
  EXPECT_EQ(rounds_of(report), (std::vector<std::uint64_t>{12, 72}));
}

TEST_F(CallByCall, LoggingEveryTenthRoundMakesNoLongerStep) {
  for (int step = 1; step <= 200; ++step) {
    launch_at(address(0x10));
    launch_at(address(step % 2 == 0 ? 0x20 : 0x28));
    launch_at(address(0x30));
    if (step % 10 == 0) read_at(address(0x40));
  }
  EXPECT_EQ(finish().steps()->count, 200);
}

TEST_F(CallByCall, TheCountIsExactPastTheEventsThatAreKept) {
  constexpr std::uint64_t steps = 2100;
  for (std::uint64_t step = 0; step < steps; ++step) {
    for (std::uint64_t call = 1; call <= 70; ++call) launch_at(address(call), 1000);
  }
  const auto report = finish();
  EXPECT_EQ(report.steps()->count, steps);
  EXPECT_EQ(report.steps()->measured, steps);
  EXPECT_EQ(report.steps()->max_ns, 70 * 1010);
}

std::int64_t number_below(std::int64_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, limit));
}

RC_GTEST_FIXTURE_PROP(CallByCall, AnyNestHasItsRoundsAndTheOutermostIsTheStep, ()) {
  const std::int64_t depth = 1 + number_below(3);
  std::vector<std::uint64_t> rounds(depth);
  const auto run = [&](auto& self, std::int64_t level) -> void {
    const auto base = static_cast<std::uint64_t>(0x100 * (level + 1));
    for (std::int64_t left = (level == 0 ? 10 : 2) + number_below(4); left > 0; --left) {
      ++rounds[level];
      launch_at(address(base));
      launch_at(address(base + 1 + number_below(2)));
      if (level + 1 < depth) {
        std::optional<Scope> callee;
        if (level % 2 == 0) callee.emplace(*this, address(base + 8));
        self(self, level + 1);
      }
      launch_at(address(base + 9));
    }
  };
  run(run, 0);
  const auto report = finish();
  RC_ASSERT(rounds_of(report) == rounds);
  RC_ASSERT(report.steps()->count == rounds.front());
}

RC_GTEST_FIXTURE_PROP(CallByCall, KindsNeverHoldMoreThanTheRunForAnyWalk, ()) {
  if (number_below(2) == 0) declare_loops({{1, 6}, {2, 3}, {5, 6}});
  const auto any_line = [&] { return line(number_below(2) == 0 ? "f" : "g", 1 + number_below(7)); };
  for (std::int64_t left = 1 + number_below(150); left > 0; --left) {
    std::optional<Scope> caller;
    if (number_below(2) == 0) caller.emplace(*this, any_line());
    switch (number_below(8)) {
      case 0:
        call_model_at(any_line());
        break;
      case 1:
        read_at(any_line());
        break;
      case 2:
        block_at(any_line(), 20 * millisecond);
        break;
      case 3:
        if (number_below(20) == 0) step_optimizer_at(any_line());
        break;
      default:
        launch_at(any_line());
    }
  }
  const auto report = finish();
  std::uint64_t time = report.steps() != nullptr ? report.steps()->waiting_ns : 0;
  for (const report::KindRow& kind : report.step_kinds()) {
    RC_ASSERT(kind.budget.total == kind.budget.steps->total_ns);
    time += kind.budget.total;
  }
  RC_ASSERT(time <= static_cast<std::uint64_t>(now));
  for (const Loop& loop : report.loops) RC_ASSERT(loop.total_ns <= static_cast<std::uint64_t>(now));
}

}  // namespace
}  // namespace warpsight::test
