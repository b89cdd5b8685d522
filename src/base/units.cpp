#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight {
namespace {

// Three significant digits, in the largest unit that keeps the figure under 1,000.
std::string scaled(double value, double step, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

std::optional<double> nanoseconds_in(const std::string& unit) {
  constexpr auto units = std::to_array<std::pair<double, std::string_view>>({
      {1, "ns nsec nanosecond nanoseconds"},
      {1e3, "us µs μs usec microsecond microseconds"},
      {1e6, "ms msec millisecond milliseconds"},
      {1e9, "s sec secs second seconds"},
      {60e9, "m min mins minute minutes"},
      {3600e9, "h hr hrs hour hours"},
      {86400e9, "d day days"},
  });
  for (const auto& [length, spellings] : units) {
    if (std::ranges::count(split(spellings, ' '), unit) > 0) return length;
  }
  return std::nullopt;
}

// Each unit must be smaller than the last, as in "1h 30m".
std::optional<double> sum_of_durations(std::string_view rest) {
  std::optional<double> sum;
  for (double last_unit = INFINITY; !rest.empty();) {
    double number = -1;
    const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
    const auto unit = nanoseconds_in(lower_case(trim(name)));
    if (number < 0 || !unit || *unit >= last_unit) return std::nullopt;
    last_unit = *unit;
    sum = sum.value_or(0) + number * *unit;
    rest.remove_prefix(name.size());
  }
  return sum;
}

}  // namespace

std::string format_duration(std::int64_t nanoseconds) {
  return scaled(static_cast<double>(nanoseconds), 1000, {"ns", "us", "ms", "s"});
}

std::string format_bytes(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

std::string format_rate(double bytes_per_second) {
  return scaled(bytes_per_second, 1000, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"});
}

std::string format_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string count_of(std::uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  if (plural.empty()) return fmt::format("{} {}s", format_count(count), singular);
  return fmt::format("{} {}", format_count(count), plural);
}

std::uint64_t parse_bytes(std::string_view text, std::string_view option) {
  double bytes = 0;
  const char* end = std::from_chars(text.begin(), text.end(), bytes).ptr;
  std::string unit = lower_case(trim({end, text.end()}));
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
  if (power > 0) unit.erase(0, 1);
  bytes = std::ldexp(bytes, 10 * static_cast<int>(power));
  const bool is_size = bytes >= 1 && bytes < 1e18 && (unit.empty() || unit == "b" || unit == "ib");
  if (!is_size)
    fail(ErrorKind::bad_input, "{}: '{}' is no size. Write it as 500M or 20G.", option, text);
  return static_cast<std::uint64_t>(bytes);
}

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option,
                                        bool zero_allowed) {
  const double nanoseconds = trim(text) == "0" ? 0 : sum_of_durations(trim(text)).value_or(-1);
  if ((zero_allowed && nanoseconds == 0) || (nanoseconds >= 1 && nanoseconds <= 1e17))
    return std::chrono::nanoseconds(std::llround(nanoseconds));
  fail(ErrorKind::bad_input,
       "{}: '{}' is no duration of up to three years. Write it as 30s, 10m or 1h30m.", option,
       text);
}

}  // namespace warpsight
