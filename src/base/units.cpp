#include "base/units.hpp"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>
#include <map>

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

std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option,
                                        bool zero_allowed) {
  const std::map<std::string, double> units{{"ns", 1},     {"us", 1e3},   {"ms", 1e6},
                                            {"s", 1e9},    {"m", 60e9},   {"min", 60e9},
                                            {"h", 3600e9}, {"d", 86400e9}};
  const std::string_view typed = trim(text);
  double number = 0;
  const char* end = std::from_chars(typed.data(), typed.data() + typed.size(), number).ptr;
  const auto unit = units.find(lower_case(trim({end, typed.data() + typed.size()})));
  const double nanoseconds = unit != units.end() ? number * unit->second : 0;
  if (zero_allowed && number == 0 && end != typed.data() && (unit != units.end() || typed == "0"))
    return {};
  if (nanoseconds >= 1 && nanoseconds <= 1e17)
    return std::chrono::nanoseconds(std::llround(nanoseconds));
  fail(ErrorKind::bad_input,
       "{}: '{}' is no duration of up to three years. Write it as 30s, 10m or 2h.", option, text);
}

}  // namespace warpsight
