#include "model/record_options.hpp"

#include <cstdint>
#include <string_view>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight::model {
namespace {

// The names never change, since a program may be linked with an older library.
template <class Visit>
void for_each_option(const Visit& visit) {
  visit("WARPSIGHT_ALL_CALLS", &RecordOptions::all_calls);
  visit("CUDA_LAUNCH_BLOCKING", &RecordOptions::blocking_launches);
  visit("WARPSIGHT_SYNC", &RecordOptions::syncs);
  visit("WARPSIGHT_NO_LINES", &RecordOptions::no_lines);
  visit("WARPSIGHT_NATIVE", &RecordOptions::native);
  visit("WARPSIGHT_ARGUMENTS", &RecordOptions::arguments);
  visit("WARPSIGHT_ALL_RANGE_NAMES", &RecordOptions::all_range_names);
  visit("WARPSIGHT_WHOLE_GRAPHS", &RecordOptions::whole_graphs);
  visit("WARPSIGHT_STANDBY", &RecordOptions::sample);
  visit("WARPSIGHT_TRACE_EVERY_NS", &RecordOptions::trace_every);
  visit("WARPSIGHT_NO_SLOWDOWN_WINDOWS", &RecordOptions::no_slowdown_windows);
  visit("WARPSIGHT_NO_WINDOWS", &RecordOptions::no_windows);
  visit("WARPSIGHT_KEEP_NS", &RecordOptions::keep);
}

std::string option_text(bool value) { return value ? "1" : "0"; }
void parse_option(std::string_view text, bool& value) {
  if (text == "0" || text == "1") value = text == "1";
}

std::string option_text(std::optional<std::chrono::nanoseconds> value) {
  return value ? std::to_string(value->count()) : "";
}
void parse_option(std::string_view text, std::optional<std::chrono::nanoseconds>& value) {
  if (const auto count = parse_integer<std::int64_t>(text); count > 0) value.emplace(*count);
}

}  // namespace

RecordOptions RecordOptions::from_environment() {
  RecordOptions options;
  for_each_option([&](const char* variable, auto field) {
    if (const auto text = environment_value(variable)) parse_option(*text, options.*field);
  });
  return options;
}

EnvironmentChanges RecordOptions::as_environment() const {
  const RecordOptions defaults;
  EnvironmentChanges changes;
  for_each_option([&](const std::string& variable, auto field) {
    if (this->*field != defaults.*field) {
      changes[variable] = option_text(this->*field);
    } else if (variable.starts_with("WARPSIGHT_")) {  // CUDA's own are the user's to set.
      changes[variable] = std::nullopt;
    }
  });
  return changes;
}

std::string packed_settings(const EnvironmentChanges& settings) {
  std::string text;
  for (const auto& [name, value] : settings) text += name + '=' + value.value_or("") + '\0';
  return text;
}

std::map<std::string, std::string> unpacked_settings(const char* text) {
  std::map<std::string, std::string> settings;
  for (std::string_view entry = text; !entry.empty(); entry = text += entry.size() + 1) {
    const std::size_t sign = entry.find('=');
    settings.emplace(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return settings;
}

}  // namespace warpsight::model
