#pragma once

#include <vector>

#include "model/dictionary.hpp"
#include "model/gap.hpp"

namespace warpsight::resolve {

/// Says which limits on ranges were reached. No kernel or range is missing for that.
void add_range_remarks(const model::Dictionary& dictionary, std::vector<model::Gap>& remarks);

}  // namespace warpsight::resolve
