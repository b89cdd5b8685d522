#include "hand_built.hpp"
#include "report/line_pairing.hpp"
#include "resolve/places.hpp"

namespace warpsight::test {
namespace {

using resolve::Owner;

class Lines : public HandBuilt {
 protected:
  /// Outermost first. A frame's line is its depth, from 1.
  model::StackId stack(std::initializer_list<std::string_view> files) {
    model::StackId id{};
    std::uint32_t line = 0;
    for (const std::string_view file : files)
      id = dictionary.intern(model::StackNode{{name(file), name("f"), ++line}, id});
    return id;
  }
  model::SiteId at(std::initializer_list<std::string_view> files, bool backward = false) {
    return dictionary.intern(model::Site{.stack = stack(files), .backward = backward});
  }

  resolve::Places places{dictionary};
};

TEST_F(Lines, FilesHaveOwners) {
  const std::vector<std::pair<std::string, Owner>> cases{
      {"/home/a/train.py", Owner::user},
      {"/home/a/torch/train.py", Owner::user},
      {"/usr/src/app/train.py", Owner::user},
      {"/tmp/ipykernel_77/123.py", Owner::user},
      {"<ipython-input-3-ab>", Owner::user},
      {"/v/lib/python3.12/site-packages/transformers/trainer.py", Owner::package},
      {"/usr/lib/python3/dist-packages/torch/nn/module.py", Owner::framework},
      {"torch/nn/modules/linear.py", Owner::framework},
      {"/v/lib/python3.12/threading.py", Owner::system},
      {"<frozen runpy>", Owner::system},
      {"/opt/conda/bin/python3.12", Owner::system},
      {"/tmp/torchinductor_a/xy/cxy.py", Owner::system},
      {"/usr/local/cuda/include/cuda_runtime.h", Owner::system}};
  for (const auto& [file, owner] : cases) EXPECT_EQ(places.owner_of({file}), owner) << file;
}

TEST_F(Lines, TheLineIsTheInnermostOfTheUsersOrElseOfAPackage) {
  const auto* package = "/site-packages/lib/a.py";
  const auto* framework = "/site-packages/torch/b.py";
  EXPECT_EQ(places.of(at({"/main.py", package, "/model.py", package, framework})).line, 3);
  EXPECT_EQ(places.of(at({package, framework, package, framework})).line, 3);
  EXPECT_EQ(places.of(at({"<frozen runpy>", framework})), Place{});
}

TEST_F(Lines, ACompiledRegionIsOnTheLineThatCalledIt) {
  const auto* dynamo = "/site-packages/torch/_dynamo/eval_frame.py";
  EXPECT_EQ(
      places.of(at({"/main.py", dynamo, "/model.py", dynamo, "/tmp/torchinductor_a/c.py"})).line,
      1);
  // At a break in the graph, the function's own code runs.
  EXPECT_EQ(places.of(at({"/main.py", dynamo, "/model.py"})).line, 3);
}

TEST_F(Lines, AGeneratorOrLambdaIsPartOfTheLineThatItIsWrittenOn) {
  const auto function_of = [&](std::initializer_list<std::pair<const char*, unsigned>> frames) {
    model::StackId id{};
    for (const auto& [function, line] : frames)
      id = dictionary.intern(model::StackNode{{name("/main.py"), name(function), line}, id});
    return places.of(id).function;
  };
  EXPECT_EQ(function_of({{"<module>", 9}, {"log", 4}, {"log.<locals>.<genexpr>", 4}}), "log");
  EXPECT_EQ(function_of({{"<module>", 9}, {"<listcomp>", 9}, {"apply", 2}, {"<lambda>", 9}}),
            "<module>");
  EXPECT_EQ(function_of({{"fit.<locals>.log.<locals>.<genexpr>", 4}}), "fit.<locals>.log");
  EXPECT_EQ(function_of({{"<module>", 9}, {"<lambda>", 3}}), "<lambda>");
}

TEST_F(Lines, OwnMatchesWholeNames) {
  places.own({.own = {"lib"}});
  EXPECT_EQ(places.owner_of({"/site-packages/lib/a.py"}), Owner::user);
  EXPECT_EQ(places.owner_of({"/site-packages/library/a.py"}), Owner::package);
}

TEST_F(Lines, ATranslationThatComesLastStillCounts) {
  const auto process = begin();
  kernel("k", 10, 5, at({"/bin/app"}));
  send(process);
  batch.translations.push_back({stack({"/bin/app"}), stack({"/main.cu", "/inlined.cuh"})});
  end(process);
  const auto report = result();
  ASSERT_EQ(report.lines.size(), 1);
  EXPECT_EQ(static_cast<const Place&>(report.lines[0]), (Place{"/inlined.cuh", 2, "f"}));
}

TEST_F(Lines, BackwardIsPartOfItsLineAndTheLinesSumToTheGpu) {
  const auto process = begin();
  kernel("forward", 10, 5, at({"/a.py"}));
  kernel("backward", 20, 7, at({"/a.py"}, true));
  kernel("nowhere", 30, 1);
  end(process);
  const auto report = result();
  ASSERT_EQ(report.lines.size(), 2);
  EXPECT_EQ(report.lines[0].kernel_executions, 2);
  EXPECT_EQ(report.lines[0].total_kernel_time.count(), 12);
  EXPECT_EQ(report.lines[0].backward_time.count(), 7);
  EXPECT_EQ(report.lines[1].file, std::nullopt);
  EXPECT_EQ(report.lines[1].total_kernel_time.count(), 1);
}

using Pairs = std::set<std::pair<std::uint32_t, std::uint32_t>>;
using Launches = std::vector<std::pair<std::uint32_t, std::string>>;

/// 0 stands for no partner.
Pairs paired(const Launches& before, const Launches& after) {
  const auto rows_of = [](const Launches& launches, const char* file) {
    std::vector<report::LineRow> rows;
    for (const auto& [line, kernel] : launches) {
      report::LineRow& row = rows.emplace_back();
      static_cast<Place&>(row) = {file, line, "f"};
      row.kernel_names = {kernel};
    }
    return rows;
  };
  const auto old_rows = rows_of(before, "/old/a.py");
  const auto new_rows = rows_of(after, "/new/a.py");
  const auto line_of = [](const report::LineRow* row) {
    return row != nullptr ? row->line.value_or(0) : 0;
  };
  Pairs pairs;
  for (const auto& change : report::pair_lines(old_rows, new_rows))
    pairs.emplace(line_of(change.before), line_of(change.after));
  return pairs;
}

TEST(LinePairing, FollowsCodeThatMoved) {
  EXPECT_EQ(paired({{1, "a"}, {2, "b"}, {3, "b"}}, {{2, "a"}, {3, "b"}, {4, "b"}}),
            (Pairs{{1, 2}, {2, 3}, {3, 4}}));
}

TEST(LinePairing, KeepsALineWhoseKernelChanged) {
  EXPECT_EQ(paired({{1, "a"}, {2, "fp32"}}, {{11, "a"}, {12, "bf16"}}), (Pairs{{1, 11}, {2, 12}}));
}

TEST(LinePairing, TellsANewLineFromItsTwin) {
  EXPECT_EQ(paired({{5, "b"}, {6, "a"}}, {{3, "b"}, {7, "b"}, {8, "a"}}),
            (Pairs{{0, 3}, {5, 7}, {6, 8}}));
}

}  // namespace
}  // namespace warpsight::test
