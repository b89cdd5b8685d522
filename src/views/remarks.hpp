#pragma once

#include <string>
#include <vector>

#include "model/gap.hpp"
#include "views/gaps.hpp"

namespace warpsight::views {

/// Each different sentence once, and last those about the files that were read.
std::vector<WordedGap> worded_remarks(const std::vector<model::Gap>& remarks);

}  // namespace warpsight::views
