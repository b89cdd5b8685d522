#pragma once

#include "analysis/comparison.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

/// `top` limits the lists of kernels and ranges.
render::Page comparison_page(const analysis::Comparison& comparison, std::size_t top);
void describe_comparison(const analysis::Comparison& comparison, render::Document& document);

}  // namespace warpsight::views
