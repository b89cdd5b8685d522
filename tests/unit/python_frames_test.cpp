#include "record/python/frames.hpp"
#include "record/python/line_table.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

namespace python = record::python;

// The lines of some instructions, where 0 is none.
std::vector<int> instruction_lines() {
  const auto line = rc::gen::oneOf(rc::gen::inRange(0, 5), rc::gen::inRange(0, 9000));
  return *rc::gen::container<std::vector<int>>(line);
}

RC_GTEST_PROP(PythonLines, PairsGiveBackEachInstructionsLine, ()) {
  const std::vector<int> lines = instruction_lines();
  std::string table;
  int last = 7;
  for (const int line : lines) {
    while (line != 0 && std::abs(line - last) > 127) {
      const int change = line > last ? 127 : -127;
      table += {0, static_cast<char>(change)};
      last += change;
    }
    table += {2, static_cast<char>(line == 0 ? -128 : line - std::exchange(last, line))};
  }
  for (std::size_t at = 0; at < lines.size(); ++at)
    RC_ASSERT(static_cast<int>(python::line_in_pairs(table, 7, at)) == lines[at]);
  RC_ASSERT(python::line_in_pairs(table, 7, lines.size()) == 0U);
}

RC_GTEST_PROP(PythonLines, LocationsGiveBackEachInstructionsLine, ()) {
  std::string table;
  std::vector<int> lines;
  int last = 7;
  for (const int line : instruction_lines()) {
    const int length = *rc::gen::inRange(1, 9);
    lines.insert(lines.end(), length, line);
    const auto begin = [&](int form) { table += static_cast<char>(128 + form * 8 + length - 1); };
    if (line == 0) {
      begin(15);
      continue;
    }
    const int change = line - std::exchange(last, line);
    const bool other_form = *rc::gen::arbitrary<bool>();
    if (change == 0 && other_form) {
      begin(*rc::gen::inRange(0, 10));
      table += '\x7f';
    } else if (change >= 0 && change < 3) {
      begin(10 + change);
      table += "\x41\x7f";
    } else {
      begin(other_form ? 14 : 13);
      int value = std::abs(change) * 2 + (change < 0 ? 1 : 0);
      for (; value >= 64; value /= 64) table += static_cast<char>(64 + value % 64);
      table += static_cast<char>(value);
      if (other_form) table += "\x01\x41\x01\x02";
    }
  }
  for (std::size_t at = 0; at < lines.size(); ++at)
    RC_ASSERT(static_cast<int>(python::line_in_locations(table, 7, at)) == lines[at]);
  RC_ASSERT(python::line_in_locations(table, 7, lines.size()) == 0U);
}

TEST(PythonFrames, TheSafeReaderSurvivesWildPointersAndLoops) {
  for (const python::Layout& layout : python::layouts) {
    python::RawStack stack;
    EXPECT_FALSE(copy_frames(layout, python::SafeMemory(), 4096, 100, stack));
    std::array<python::Address, 32> frame{};
    const auto address = reinterpret_cast<python::Address>(&frame);
    frame.at(layout.frame_code / 8) = 4096;
    EXPECT_TRUE(copy_frames(layout, python::SafeMemory(), address, 100, stack));
    frame.at(layout.frame_caller / 8) = address;
    EXPECT_FALSE(copy_frames(layout, python::SafeMemory(), address, 100, stack));
  }
}

}  // namespace
}  // namespace warpsight::test
