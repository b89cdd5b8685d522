#include "model/step_size.hpp"

#include <algorithm>
#include <charconv>
#include <memory>

namespace warpsight::model {
namespace {

// Gives 0 for a word that is not there, and for a counter that was grouped away.
std::uint32_t number_after(std::string_view text, std::string_view word) {
  const std::size_t at = text.find(word);
  std::uint32_t number = 0;
  if (at != std::string_view::npos)
    std::from_chars(&text[at] + word.size(), std::to_address(text.end()), number);
  return number;
}

std::string_view from_word(std::string_view text, std::string_view word) {
  return text.substr(std::min(text.find(word), text.size()));
}

}  // namespace

void StepSize::complete(const StepSize& other) {
  for (const auto part : size_parts) {
    if (this->*part == 0) this->*part = other.*part;
  }
}

StepSize size_in_range_name(std::string_view name) {
  if (name.starts_with("execute_")) {
    const std::string_view context = from_word(name, "context_");
    const std::string_view generation = from_word(name, "generation_");
    const auto tokens_in = [](std::string_view part) {
      part = part.substr(0, part.find(')'));
      return std::max(number_after(part, "("), number_after(part, "(sq"));
    };
    const auto keys_in = [](std::string_view part) {
      return number_after(part.substr(0, part.find(')')), "sk");
    };
    const std::uint32_t batch =
        number_after(context, "context_") + number_after(generation, "generation_");
    return {batch, tokens_in(context) + tokens_in(generation),
            (keys_in(context) + keys_in(generation)) / std::max(batch, 1U)};
  }
  if (name.starts_with("step[")) {
    const std::uint32_t batch = number_after(name, "bs=");
    return {batch, name.starts_with("step[DECODE") ? batch : number_after(name, "toks=")};
  }
  if (name.starts_with("[Executor] _forward_step"))
    return {number_after(name, ": ") + number_after(name, "ctx reqs, ")};
  return {};
}

std::uint32_t tokens_of_capture(std::string_view name) {
  return name.starts_with("capture_") ? number_after(name, "capture_") : 0;
}

}  // namespace warpsight::model
