#include <algorithm>
#include <cctype>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "warpsight/device.hpp"

namespace warpsight {

Uuid::Uuid(std::string_view text) : digits_(lower_case(trim(text))) {
  if (digits_.starts_with("mig-")) {
    fail(ErrorKind::bad_input, "'{}' is a MIG instance. Name its GPU, whose details list it.",
         text);
  }
  if (digits_.starts_with("gpu-")) digits_.erase(0, 4);
  constexpr std::string_view shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](char wanted, unsigned char given) {
    return wanted == '-' ? given == '-' : std::isxdigit(given) != 0;
  };
  if (!std::equal(shape.begin(), shape.end(), digits_.begin(), digits_.end(), fits)) {
    fail(ErrorKind::bad_input, "'{}' is a malformed UUID. Write it as GPU-{}, in hexadecimal.",
         text, shape);
  }
}

PciBusId::PciBusId(std::string_view text) {
  const auto halves = split(trim(text), '.');
  auto fields = split(halves.front(), ':');
  if (fields.size() == 2) fields.insert(fields.begin(), "0");
  fields.push_back(halves.size() == 2 ? halves.back() : "0");
  constexpr std::array<std::uint32_t, 4> largest{0xffffffff, 0xff, 0x1f, 7};
  std::array<std::uint32_t, 4> numbers{};
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    const auto number = fields.size() == numbers.size() && halves.size() <= 2
                            ? parse_integer<std::uint32_t>(fields[at], 16)
                            : std::nullopt;
    if (!number || *number > largest[at]) {
      fail(ErrorKind::bad_input, "'{}' is a malformed PCI bus id. Write it as 0000:3B:00.0.", text);
    }
    numbers[at] = *number;
  }
  text_ = fmt::format("{:08X}:{:02X}:{:02X}.{}", numbers[0], numbers[1], numbers[2], numbers[3]);
}

}  // namespace warpsight
