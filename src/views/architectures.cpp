#include "views/architectures.hpp"

#include <fmt/format.h>

#include "arch/products.hpp"

namespace warpsight::views {

using namespace render;

namespace {

NVIDIAArch arch_of(CudaTarget target) {
  return NVIDIAArch::from_compute_capability(target.compute_capability);
}

std::string toolkits_text(const ToolkitSupport& row) {
  return row.last ? fmt::format("{} to {}", to_string(row.first), to_string(*row.last))
                  : to_string(row.first) + " and later";
}

Page table_page(const std::optional<CudaVersion>& toolkit) {
  Table table{.columns = {{"Target", Column::text},
                          {"Name", Column::text},
                          {"CC"},
                          {"CUDA", Column::text},
                          {"Such as", Column::text}}};
  if (toolkit) table.columns.push_back({"In CUDA " + to_string(*toolkit), Column::text});
  for (const ToolkitSupport& row : CUDA_SUPPORT) {
    const ComputeCapability capability = row.target.compute_capability;
    table.rows.push_back({row.target.as_sm(), to_string(arch_of(row.target)), to_string(capability),
                          toolkits_text(row), std::string(arch::typical_products(capability))});
    if (toolkit) table.rows.back().emplace_back(row.includes(*toolkit) ? "yes" : "no");
  }
  return {table};
}

void describe_target(Document& out, arch::NamedTarget named,
                     const std::optional<CudaVersion>& toolkit) {
  const CudaTarget target = named.target;
  const ToolkitSupport row = toolkit_support(target);
  out.field("name", to_string(arch_of(target)));
  out.field("family", arch_of(target).family.name());
  out.field("compute_capability",
            std::vector{target.compute_capability.major, target.compute_capability.minor});
  out.field("sm", target.as_sm());
  out.field("compute", target.as_compute());
  out.field("first_cuda", to_string(row.first));
  out.field("last_cuda", row.last ? std::optional(to_string(*row.last)) : std::nullopt);
  if (toolkit) out.field("supported", row.includes(*toolkit));
  const arch::BuildFlags flags = arch::build_flags(named);
  out.object("flags", [&] {
    out.field("nvcc", flags.nvcc);
    out.field("cmake", flags.cmake);
    out.field("pytorch", flags.pytorch);
  });
}

}  // namespace

Page architectures_page(const ArchQuestion& question) {
  if (!question.named) return table_page(question.toolkit);
  const CudaTarget target = question.named->target;
  const ToolkitSupport row = toolkit_support(target);
  const arch::BuildFlags flags = arch::build_flags(*question.named);
  const std::string products(arch::typical_products(target.compute_capability));
  Page page{Table{fmt::format("{} ({})", to_string(arch_of(target)), target.as_sm()),
                  {{"", Column::text}, {"", Column::text}},
                  {{"Family", std::string(arch_of(target).family.name())},
                   {"Capability", to_string(target.compute_capability)},
                   {"Such as", products.empty() ? not_available : products},
                   {"CUDA", toolkits_text(row)},
                   {"nvcc", flags.nvcc},
                   {"CMake", flags.cmake},
                   {"PyTorch", cell(flags.pytorch)}}}};
  if (!question.toolkit) return page;
  const std::string toolkit = to_string(*question.toolkit);
  page.emplace_back(
      row.includes(*question.toolkit)
          ? Paragraph{fmt::format("CUDA {} supports {}.", toolkit, target.as_sm()), Paragraph::good}
          : Paragraph{fmt::format("CUDA {} does not support {}. Use CUDA {}.", toolkit,
                                  target.as_sm(), toolkits_text(row)),
                      Paragraph::warning});
  return page;
}

void describe_architectures(const ArchQuestion& question, Document& document) {
  if (question.named) return describe_target(document, *question.named, question.toolkit);
  document.list("architectures", CUDA_SUPPORT, [&](const ToolkitSupport& row) {
    describe_target(document, {row.target}, question.toolkit);
  });
}

}  // namespace warpsight::views
