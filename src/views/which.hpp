#pragma once

#include "analysis/which.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

/// `top` limits the matches and the unmatched stamps that it lists.
render::Page which_page(const analysis::Answer& answer, std::size_t top);
void describe_which(const analysis::Answer& answer, render::Document& document);

}  // namespace warpsight::views
