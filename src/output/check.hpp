#pragma once

#include "output/document.hpp"
#include "output/page.hpp"
#include "warpsight/check.hpp"

namespace warpsight::output {

Page check_page(const CheckResult& result, const CheckOptions& options);
void describe_check(const CheckResult& result, const CheckOptions& options, Document& document);

}  // namespace warpsight::output
