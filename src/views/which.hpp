#pragma once

#include "render/document.hpp"
#include "render/page.hpp"
#include "which/which.hpp"

namespace warpsight::views {

Matches matches_of(const which::Answer& answer);
/// `top` limits the matches and the unmatched stamps that it lists.
render::Page which_page(const which::Answer& answer, std::size_t top);
void describe_which(const which::Answer& answer, render::Document& document);

}  // namespace warpsight::views
