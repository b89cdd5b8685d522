// What is known of a program's code, beyond its stacks. These are events, and can come at any time.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "model/ids.hpp"

namespace warpsight::model {

/// A source file as it was during the run. A report quotes a line only while the hash still holds.
struct SourceFile {
  NameId path{};
  std::uint64_t hash = 0;
};

/// The lines of a loop in a Python source file: a `for` or `while` statement without its `else`
/// clause, or a comprehension. A file that has no loop has one row with both lines 0, and a file
/// whose loops are not known has none.
struct SourceLoop {
  NameId path{};
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  /// It is no loop, but a statement of several lines in one. Going back within it is no new round.
  bool is_statement = false;

  friend auto operator<=>(const SourceLoop&, const SourceLoop&) = default;
};

/// What a frame stands for, learnt after it was recorded: an address's function and line, or the
/// line that generated code came from.
struct Translation {
  /// A stack of that one frame.
  StackId from{};
  /// The frames that take its place, inlined ones included. None leaves it out.
  StackId to{};
};

inline constexpr std::uint64_t max_source_bytes = 16 << 20;

/// Empty unless it is a readable, regular file of at most `max_source_bytes`.
std::optional<std::string> read_source(const std::filesystem::path& path);
/// The same for CRLF and LF, and with or without a byte order mark.
std::uint64_t source_hash(std::string_view text);

}  // namespace warpsight::model
