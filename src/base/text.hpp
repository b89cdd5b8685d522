#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsight {

void append_utf8(std::string& text, char32_t code_point);

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);

/// Valid UTF-8 in which control and direction characters are spelled out, as in `\x1b`.
std::string printable(std::string_view text);

/// The terminal columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Cuts printable text in the middle to fit `width` columns.
std::string shorten(std::string_view text, std::size_t width);
std::string shorten_end(std::string_view text, std::size_t width);

/// Breaks printable text at spaces into lines of at most `width` columns. Longer words stay whole.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The number that the whole of `text` spells, if it fits in T.
template <class T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (problem != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// As one word of a command that can be pasted.
std::string shell_quoted(const std::string& word);

}  // namespace warpsight
