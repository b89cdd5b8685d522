#include <random>

#include "support.hpp"
#include "which/stamp_join.hpp"

namespace warpsight::test {
namespace {

using which::JoinKernel;
using which::StampLine;

struct World {
  unsigned processes = 1;
  bool with_pids = false;
  bool plain_launches = true;
  bool jitter = true;
  unsigned stamp_one_in = 1;
  /// One in this many kernels is missing from the trace, or 0 for none.
  unsigned lose_one_in = 0;
};

// Bursts of graph replays over some seconds, seen by two clocks with an offset and a drift.
// A stamp's tag is the position of its kernel, or absent if that was lost.
struct Simulation {
  Simulation(std::uint64_t seed, World world) : random(seed) {
    for (std::uint32_t process = 0; process < world.processes; ++process)
      run_process(process, world);
    std::shuffle(stamps.begin(), stamps.end(), random);
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  }

  void run_process(std::uint32_t process, World world) {
    constexpr std::int64_t epoch = 1'800'000'000'000'000'000;
    const std::int64_t offset = between(-900'000, 900'000);
    const std::int64_t drift_ppm = between(-60, 60);
    std::int64_t time = between(0, 100'000);
    const auto run = [&](std::uint64_t grid_id, bool in_graph, bool stamped) {
      const std::int64_t duration = world.jitter ? between(1500, 3000) : 2000;
      const bool lost = world.lose_one_in > 0 && random() % world.lose_one_in == 0;
      const std::int64_t taken = time + between(0, duration);
      if (stamped) {
        stamps.push_back({grid_id, epoch + taken + offset + taken * drift_ppm / 1'000'000,
                          lost ? std::nullopt : std::optional(kernels.size()),
                          world.with_pids ? std::optional(100 + process) : std::nullopt});
      }
      if (!lost)
        kernels.push_back({process, 100 + process, grid_id, epoch + time, duration, in_graph});
      time += duration + (world.jitter ? between(2000, 9000) : 4000);
    };
    for (std::uint64_t burst = 0; burst < 4; ++burst) {
      if (world.plain_launches) run(10 + burst, false, true);
      for (int replay = 0; replay < 60; ++replay) {
        const bool stamped = random() % world.stamp_one_in == 0;
        for (std::uint64_t node = 1; node <= 2; ++node) run(node, true, stamped);
      }
      time += between(1'000'000, 3'000'000'000);
    }
  }

  // The share of stamps that resolved. It fails the test if any resolved wrongly.
  double join(bool whole) const {
    std::size_t resolved = 0;
    for (const auto& pairing : which::join_stamps(stamps, kernels, whole, std::nullopt).pairings) {
      if (pairing.ambiguous) continue;
      RC_ASSERT(stamps[pairing.stamp].tag == pairing.kernel);
      ++resolved;
    }
    return static_cast<double>(resolved) / static_cast<double>(stamps.size());
  }

  std::mt19937_64 random;
  std::vector<StampLine> stamps;
  std::vector<JoinKernel> kernels;
};

RC_GTEST_PROP(StampJoin, EveryReplayStampedResolvesHoweverRegular,
              (std::uint64_t seed, bool jitter)) {
  RC_ASSERT(Simulation(seed, {.plain_launches = false, .jitter = jitter}).join(true) == 1);
}

RC_GTEST_PROP(StampJoin, SomeReplaysStampedResolveBesidePlainLaunches, (std::uint64_t seed)) {
  RC_ASSERT(Simulation(seed, {.stamp_one_in = 5}).join(true) == 1);
}

RC_GTEST_PROP(StampJoin, ReplaysAloneResolveByTheirRhythm, (std::uint64_t seed)) {
  RC_ASSERT(Simulation(seed, {.plain_launches = false, .stamp_one_in = 2}).join(true) > 0.95);
}

RC_GTEST_PROP(StampJoin, RegularReplaysAreNeverGuessed, (std::uint64_t seed)) {
  Simulation(seed, {.plain_launches = false, .jitter = false, .stamp_one_in = 10}).join(true);
}

RC_GTEST_PROP(StampJoin, ProcessesAreToldApartByPid, (std::uint64_t seed)) {
  RC_ASSERT(Simulation(seed, {.processes = 3, .with_pids = true, .stamp_one_in = 2}).join(true) ==
            1);
}

TEST(StampJoin, WithoutPidsProcessesAreMostlyToldApartAndNeverMixedUp) {
  double resolved = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    resolved += Simulation(seed, {.processes = 3, .stamp_one_in = 2}).join(true) / 20;
  }
  EXPECT_GT(resolved, 0.5);
}

RC_GTEST_PROP(StampJoin, AStampWhoseKernelWasLostTakesNoOthers, (std::uint64_t seed)) {
  RC_ASSERT(Simulation(seed, {.lose_one_in = 10}).join(false) > 0.75);
}

RC_GTEST_PROP(StampJoin, AnotherRunsStampsMatchNothing, (std::uint64_t seed)) {
  const Simulation ours(seed, {});
  const Simulation other(seed + 1, {});
  RC_ASSERT(which::join_stamps(other.stamps, ours.kernels, true, 60'000'000'000).pairings.empty());
}

TEST(StampJoin, StampsThatAgreeOnNoOffsetMatchNothing) {
  for (const auto& [lanes, launches] : {std::pair{1U, 2U}, {1U, 500U}, {2U, 500U}}) {
    std::vector<JoinKernel> kernels;
    std::vector<StampLine> stamps;
    for (std::uint32_t id = 1; id <= launches; ++id) {
      for (std::uint32_t lane = 0; lane < lanes; ++lane)
        kernels.push_back({lane, lane, id, std::int64_t{id} * 1'000'000, 1000});
      stamps.push_back({id, std::int64_t{id} * 20'000});
    }
    const which::Joined joined = which::join_stamps(stamps, kernels, true, std::nullopt);
    EXPECT_TRUE(joined.pairings.empty()) << lanes << " lanes, " << launches << " launches";
    EXPECT_TRUE(joined.inconsistent);
  }
}

TEST(StampJoin, OneStampAmongReplaysListsThemAll) {
  const std::vector<JoinKernel> replays{{0, 1, 3, 10'000, 2000, true},
                                        {0, 1, 3, 20'000, 2000, true}};
  const std::vector<StampLine> stamp{{3, 10'500}};
  const auto pairings = which::join_stamps(stamp, replays, true, std::nullopt).pairings;
  ASSERT_EQ(pairings.size(), 2);
  EXPECT_TRUE(pairings[0].ambiguous && pairings[1].ambiguous);
}

RC_GTEST_PROP(StampReader, FindsStampsAmongAnyOtherOutput,
              (const std::vector<std::string>& noise, std::uint32_t id)) {
  std::string text;
  std::vector<std::uint64_t> lines;
  for (const std::string& junk : noise) {
    text += junk + (id % 50 == 1 ? std::string(99'991, ' ') : " ");
    lines.push_back(1 + std::count(text.begin(), text.end(), '\n'));
    text += "warpsight-stamp time_ns=7 grid_id=" + std::to_string(id) + "\r\n";
  }
  const ScratchFolder folder;
  write_file(folder.path / "log", " " + text);
  InputFile file(folder.path / "log");
  std::vector<std::uint64_t> found;
  for (const StampLine& stamp : which::read_stamps(file, "log")) {
    RC_ASSERT(stamp.grid_id == id && stamp.time == 7);
    found.push_back(stamp.line);
  }
  RC_ASSERT(found == lines);
}

}  // namespace
}  // namespace warpsight::test
