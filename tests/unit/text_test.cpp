#include "base/text.hpp"

#include "base/units.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

RC_GTEST_PROP(Text, PrintableTextHasNoControlBytesAndFitsOnceShortened, (const std::string& raw)) {
  const std::string shown = printable(raw);
  RC_ASSERT(valid_utf8(shown) == shown);
  RC_ASSERT(
      std::none_of(shown.begin(), shown.end(), [](unsigned char byte) { return byte < 0x20; }));
  RC_ASSERT(display_width(shorten(shown, 12)) <= 12U);
}

TEST(Text, OverlongFormsAndSurrogatesAreNotUtf8) {
  EXPECT_EQ(valid_utf8("a\xc0\xaf"), "a\ufffd\ufffd");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\ufffd\ufffd\ufffd");
  EXPECT_EQ(valid_utf8("é名\U0001F600"), "é名\U0001F600");
}

TEST(Units, FiguresKeepThreeDigits) {
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(999'700), "1.00 ms");
  EXPECT_EQ(format_duration(12'340'000'000), "12.3 s");
  EXPECT_EQ(format_bytes(3ULL << 29U), "1.50 GiB");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
}

}  // namespace
}  // namespace warpsight::test
