#pragma once

#include <set>
#include <string>

#include "model/dictionary.hpp"

namespace warpsight::resolve {

/// Says which limits on ranges were reached. No kernel or range is missing for that.
void add_range_remarks(const model::Dictionary& dictionary, std::set<std::string>& remarks);

}  // namespace warpsight::resolve
