#pragma once

#include <optional>

#include "arch/spelling.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

/// One target or, with none, the whole table. With `toolkit`, also whether that supports each.
struct ArchQuestion {
  std::optional<arch::NamedTarget> named;
  std::optional<CudaVersion> toolkit;
};

render::Page architectures_page(const ArchQuestion& question);
void describe_architectures(const ArchQuestion& question, render::Document& document);

}  // namespace warpsight::views
