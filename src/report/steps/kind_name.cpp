#include "report/steps/kind_name.hpp"

#include "base/kernel_names.hpp"
#include "model/frameworks/roles.hpp"
#include "model/frameworks/xla_programs.hpp"

namespace warpsight::report {

std::string name_of_kind(StepSource source, std::string_view range, const Place& place) {
  if (const auto program = model::xla_program_of(range)) return std::string(*program);
  if (source == StepSource::optimizer) return "training";
  if (const model::Phase phase = model::phase_of_range(range); phase != model::Phase::none) {
    if (phase == model::Phase::mixed) return "mixed";
    return phase == model::Phase::prefill ? "prefill" : "decode";
  }
  // A request can be around steps of several kinds.
  if (!range.empty() && (source != StepSource::loop || !model::names_request(range)))
    return std::string(range);
  const std::string function = place.function.value_or("");
  const bool is_nameless = function.empty() || function.ends_with('>') ||
                           function.starts_with("0x") ||
                           function.find("operator()") != std::string::npos;
  if (is_nameless) return "step";
  return place.file && place.file->ends_with(".py") ? function.substr(function.rfind('.') + 1)
                                                    : short_name(function);
}

}  // namespace warpsight::report
