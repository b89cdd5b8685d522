#include <random>

#include "hand_built.hpp"
#include "report/standby/cost_meter.hpp"
#include "views/report.hpp"

namespace warpsight::test {
namespace {

class CostOfTracing : public HandBuilt {
 protected:
  void untraced(int count, std::int64_t milliseconds) {
    add_steps(model::Traced::no, count, milliseconds);
  }
  void traced(int count, std::int64_t milliseconds) {
    add_steps(model::Traced::wholly, count, milliseconds);
  }
  void add_steps(model::Traced how, int count, std::int64_t milliseconds) {
    if (!process_) {
      process_ = begin();
      batch.notes.push_back({0, model::NoteKind::standby});
    }
    for (; count > 0; --count) {
      time_ += milliseconds * millisecond;
      batch.step_ends.push_back({time_, ++number_, thread, name("step"), how});
    }
  }

  report::TracingCost cost() {
    end(*process_);
    const findings::Assessment report = result();
    for (const auto& block : views::report_page(report)) {
      if (const auto* table = std::get_if<render::Table>(&block)) notes += table->note;
    }
    return report.standby.at(0).cost.value();
  }

  void expect_no_cost_is_claimed() {
    const report::TracingCost found = cost();
    EXPECT_LE(found.total, found.margin);
    EXPECT_NE(notes.find("steps cost under"), std::string::npos) << notes;
  }

  std::string notes;

 private:
  std::optional<model::ProcessId> process_;
  std::int64_t time_ = 0;
  std::uint64_t number_ = 0;
};

TEST_F(CostOfTracing, EachWindowIsComparedWithItsOwnNeighbours) {
  untraced(100, 100);
  add_steps(model::Traced::partly, 1, 400);
  untraced(100, 100);
  traced(10, 110);
  untraced(100, 100);
  untraced(100, 300);
  traced(30, 310);
  untraced(100, 300);
  const report::TracingCost found = cost();
  EXPECT_EQ(found.inside, 260 * millisecond);
  EXPECT_EQ(found.beside, 250 * millisecond);
  EXPECT_EQ(found.total, (300 + 40 * 10) * millisecond);
  EXPECT_NE(notes.find("Tracing 40 steps cost about 700 ms, with switching"), std::string::npos)
      << notes;
}

TEST_F(CostOfTracing, ACheckpointInAWindowIsNotItsCost) {
  untraced(100, 100);
  traced(10, 100);
  traced(1, 5000);
  traced(9, 100);
  untraced(100, 100);
  expect_no_cost_is_claimed();
}

TEST_F(CostOfTracing, NorIsARiseThatBeginsWithIt) {
  untraced(100, 100);
  traced(20, 300);
  untraced(100, 300);
  expect_no_cost_is_claimed();
}

TEST_F(CostOfTracing, NorTheRiseThatOpenedItAndEndedWithIt) {
  untraced(100, 100);
  untraced(15, 300);
  traced(20, 300);
  untraced(100, 100);
  expect_no_cost_is_claimed();
}

TEST_F(CostOfTracing, NorTheRiseThatOpenedOneWhichIsStillOpen) {
  untraced(100, 100);
  untraced(15, 300);
  traced(10, 300);
  expect_no_cost_is_claimed();
}

TEST(CostMeter, TheMarginHoldsTheTrueCostOfNoisyStepsAndStillShowsIt) {
  constexpr double added = 20e6;
  constexpr int runs = 400;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::normal_distribution<double> step(100e6, 10e6);
  int held = 0;
  int shown = 0;
  for (int run = 0; run < runs; ++run) {
    report::CostMeter meter;
    for (int number = 0; number < 100; ++number) {
      const bool inside = number / 20 == 2;
      meter.add_step(inside ? model::Traced::wholly : model::Traced::no,
                     static_cast<std::uint64_t>(step(random) + (inside ? added : 0)));
    }
    const report::TracingCost cost = meter.cost().value();
    const double error = std::abs(static_cast<double>(cost.total) - 20 * added);
    held += error <= static_cast<double>(cost.margin) ? 1 : 0;
    shown += cost.total > cost.margin ? 1 : 0;
  }
  EXPECT_GE(held, runs * 92 / 100);
  EXPECT_GE(shown, runs * 99 / 100);
}

}  // namespace
}  // namespace warpsight::test
