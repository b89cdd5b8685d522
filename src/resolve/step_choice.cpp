#include "resolve/step_choice.hpp"

#include <charconv>
#include <filesystem>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "warpsight/error.hpp"

namespace warpsight::resolve {
namespace {

/// An empty text leaves the number as it is.
bool read_number(std::string_view text, std::uint64_t& number) {
  if (text.empty()) return true;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace

bool FileLine::is_in(const Place& place) const {
  return place.file == file || place.file.value_or("").ends_with("/" + file);
}

std::optional<FileLine> parse_file_line(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto line = parse_integer<std::uint32_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || !line) return std::nullopt;
  return FileLine{std::filesystem::path(text.substr(0, colon)).lexically_normal(), *line};
}

StepSpan parse_step_span(std::string_view text) {
  StepSpan span;
  const std::size_t colon = text.find(':');
  if (text.empty() || !read_number(text.substr(0, colon), span.first) ||
      !read_number(text.substr(colon + 1), span.last) || span.first == 0 ||
      span.first > span.last) {
    fail(ErrorKind::bad_input,
         "'{}' is no span of steps. Write 10:20, 10: or 10. The first step is 1, and both ends are "
         "included.",
         printable(text));
  }
  return span;
}

}  // namespace warpsight::resolve
