#pragma once

#include <string>

#include "warpsight/steps.hpp"

namespace warpsight::report {

/// By its range, which may be empty, or by its function.
std::string name_of_kind(StepSource source, std::string_view range, const Place& place);

}  // namespace warpsight::report
