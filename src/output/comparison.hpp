#pragma once

#include "analysis/comparison.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

/// `top` limits the lists of kernels and ranges.
Page comparison_page(const analysis::Comparison& comparison, std::size_t top);
void describe_comparison(const analysis::Comparison& comparison, Document& document);

}  // namespace warpsight::output
