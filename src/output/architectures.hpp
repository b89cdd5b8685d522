#pragma once

#include <optional>

#include "arch/spelling.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

/// One target or, with none, the whole table. With `toolkit`, also whether that supports each.
struct ArchQuestion {
  std::optional<arch::NamedTarget> named;
  std::optional<CudaVersion> toolkit;
};

Page architectures_page(const ArchQuestion& question);
void describe_architectures(const ArchQuestion& question, Document& document);

}  // namespace warpsight::output
