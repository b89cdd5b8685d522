#include <bitset>
#include <random>

#include "report/distribution.hpp"

#include "base/kernel_names.hpp"
#include "resolve/time_order.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

RC_GTEST_PROP(Distribution, PercentilesKeepTheirStatedAccuracy, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> values(1 + random() % 2500);
  report::Distribution distribution;
  for (std::uint64_t& value : values) distribution.add(value = random() >> (4 + random() % 60));
  std::sort(values.begin(), values.end());
  for (const unsigned percent : {50, 99}) {
    const std::uint64_t exact = values[(values.size() * percent + 99) / 100 - 1];
    const std::uint64_t slack = values.size() > report::Distribution::exact_limit ? exact / 256 : 0;
    RC_ASSERT(distribution.percentile(percent) >= exact - slack);
    RC_ASSERT(distribution.percentile(percent) <= exact + slack);
  }
}

RC_GTEST_PROP(BusyTime, EqualsTheUnionWhateverTheOrder, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  std::bitset<61000> covered;
  resolve::BusyTime busy;
  for (std::int64_t window = 0; window < 60000; window += 500) {
    busy.settle(window);
    for (int kernel = 0; kernel < 20; ++kernel) {
      const auto start = window + static_cast<std::int64_t>(random() % 900);
      const auto end = start + static_cast<std::int64_t>(random() % 30);
      busy.add({start, end});
      for (std::int64_t time = start; time < end; ++time) covered.set(time);
    }
  }
  RC_ASSERT(busy.folded().length == covered.count());
}

TEST(KernelNames, ShortNamesDropEverythingButTheFunction) {
  const std::map<std::string, std::string> cases{
      {"triton_poi_fused_0", "triton_poi_fused_0"},
      {"scale(float*, int)", "scale"},
      {"void a::(anonymous namespace)::fill<4, b::f(int)::{lambda()#1}>(int)", "fill"},
      {"std::enable_if<!(1>2), void>::type ns::gemv<int>(Params<int>)", "gemv"},
      {"(unnamed)", "(unnamed)"}};
  for (const auto& [name, expected] : cases) EXPECT_EQ(short_name(name), expected);
  EXPECT_EQ(demangle("_Zbroken"), "_Zbroken");
  EXPECT_EQ(demangle("f"), "f");
}

TEST(KernelNames, LongNamesAreDemangledButEndlessOnesAreNot) {
  std::string name = "_Z1f";
  for (int parameter = 0; parameter < 500; ++parameter) name += "4Tile";
  EXPECT_TRUE(demangle(name).starts_with("f(Tile, Tile"));
  std::string doubling = "_Z1f1a1bIS_S_E";
  for (const char step : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += std::string("S0_IS") + step + "_S" + step + "_E";
  }
  EXPECT_EQ(demangle(doubling), doubling);
}

TEST(KernelNames, LabelsTellTemplatesApart) {
  const std::vector<std::string> expected{"map<AddFunctor>", "map<gelu>", "sum"};
  EXPECT_EQ(distinct_labels(
                {"void at::map<4, AddFunctor>(int)", "void at::map<4, gelu>(int)", "sum<int>()"}),
            expected);
}

}  // namespace
}  // namespace warpsight::test
