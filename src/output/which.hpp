#pragma once

#include "analysis/which.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

/// `top` limits the matches and the unmatched stamps that it lists.
Page which_page(const analysis::Answer& answer, std::size_t top);
void describe_which(const analysis::Answer& answer, Document& document);

}  // namespace warpsight::output
