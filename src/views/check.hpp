#pragma once

#include "render/document.hpp"
#include "render/page.hpp"
#include "warpsight/check.hpp"

namespace warpsight::views {

render::Page check_page(const CheckResult& result, const CheckOptions& options);
void describe_check(const CheckResult& result, const CheckOptions& options,
                    render::Document& document);

}  // namespace warpsight::views
