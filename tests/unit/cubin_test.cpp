#include "base/kernel_names.hpp"
#include "binary/bytes.hpp"
#include "binary/cubin_kernels.hpp"
#include "binary/first_lines.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

using namespace std::string_literals;

std::string with_length(const std::string& body) {
  const auto size = static_cast<std::uint32_t>(body.size());
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + body;
}

std::string signed_leb(std::int64_t value) {
  const auto low = static_cast<char>(static_cast<std::uint64_t>(value) & 0x7fU);
  if (value >= -64 && value < 64) return {low};
  return static_cast<char>(low - 128) + signed_leb((value - low) / 128);
}

std::string line_table_of(const std::vector<std::uint16_t>& lines) {
  std::string unit =
      "\2\0"s + with_length("\1\1\xfb\16\12\0\1\1\1\1\0\0\0\1/src\0\0k.cu\0\1\0\0\0"s);
  for (const std::int64_t line : lines) {
    unit += "\0\11\2"s + std::string(8, '\0') + "\3" + signed_leb(line - 1) + "\1";
    unit += "\0\3\x90\3\1\xe6\0\1\1"s;  // An inlined call, another row, and the end.
  }
  return with_length(unit);
}

RC_GTEST_PROP(FirstLines, AreThoseThatWereWritten, (const std::vector<std::uint16_t>& lines)) {
  std::vector<std::uint16_t> read;
  for (const auto& [offset, first] : binary::first_lines(line_table_of(lines))) {
    RC_ASSERT(first.file == "/src/k.cu");
    read.push_back(static_cast<std::uint16_t>(first.line));
  }
  RC_ASSERT(read == lines);
}

RC_GTEST_PROP(FirstLines, OfATableThatIsCutAreRefused, (const std::vector<std::uint16_t>& lines)) {
  const std::string table = line_table_of(lines);
  const std::size_t size = *rc::gen::inRange<std::size_t>(1, table.size());
  RC_ASSERT_THROWS_AS(binary::first_lines(table.substr(0, size)), binary::Unreadable);
}

TEST(CubinKernels, OfWhatIsNoCubinAreRefused) {
  EXPECT_THROW(binary::kernels_of_cubin("text"), binary::Unreadable);
}

TEST(ShortKernelName, OfALambdaIsItsWriters) {
  const auto cases = std::to_array<std::pair<const char*, const char*>>({
      {"void each<advect(float*)::{lambda(int)#1}>(advect(float*)::{lambda(int)#1})", "advect"},
      {"void each<256, ns::Grid<double>::smooth(int, int) const::{lambda(int)#12}>()", "smooth#12"},
      {"void Kokkos::launch<Kokkos::For<main::{lambda(int)#2}, Kokkos::Range<> > >()", "main#2"},
      {"void each<__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int, int), &(flux(int, int)), 3u>, int> "
       ">()",
       "flux#3"},
      {"void at::apply<at::native::add(int)::{lambda(int)#1}>()", "apply"},
      {"void each<Scale<float> >(Scale<float>)", "each"},
  });
  for (const auto& [name, expected] : cases) EXPECT_EQ(short_kernel_name(name), expected);
}

}  // namespace
}  // namespace warpsight::test
