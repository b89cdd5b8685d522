#include "arch/spelling.hpp"

#include <algorithm>
#include <vector>

#include "arch/products.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::arch {
namespace {

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  if (text.find_first_of("_- ") == 0) text.remove_prefix(1);
  return true;
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::optional<NVIDIAFamily> drop_family(std::string_view& text) {
  for (const ToolkitSupport& row : CUDA_SUPPORT) {
    const auto family = NVIDIAFamily::from_compute_capability(row.target.compute_capability);
    if (drop_prefix(text, lower_case(family.name()))) return family;
  }
  return std::nullopt;
}

CudaTarget only_member(NVIDIAFamily family) {
  std::vector<std::string> names;
  CudaTarget member;
  for (const ToolkitSupport& row : CUDA_SUPPORT) {
    const auto arch = NVIDIAArch::from_compute_capability(row.target.compute_capability);
    if (arch.family != family || row.target.variant != CudaTarget::Variant::plain) continue;
    member = row.target;
    names.push_back(to_string(arch));
  }
  if (names.size() == 1) return member;
  fail(ErrorKind::bad_input, "{} is a family of several. Choose one of {}.", family.name(),
       join(names, ", "));
}

}  // namespace

NamedTarget parse_target(std::string_view text) {
  if (const auto product = capability_of_product(text)) return {{*product}};
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  NamedTarget named;
  named.with_ptx = drop_suffix(rest, "+ptx") || drop_suffix(rest, "-virtual");
  drop_suffix(rest, "-real");
  if (drop_prefix(rest, "compute")) named.with_ptx = true;
  const auto family = drop_prefix(rest, "sm") ? std::nullopt : drop_family(rest);
  if (family && (rest.empty() || (family == NVIDIAFamily::ADA && rest == "lovelace"))) {
    return {only_member(*family), named.with_ptx};
  }
  if (drop_suffix(rest, "a")) {
    named.target.variant = CudaTarget::Variant::specific;
  } else if (drop_suffix(rest, "f")) {
    named.target.variant = CudaTarget::Variant::family;
  }
  if (rest.empty() || rest.find_first_not_of("0123456789.") != std::string_view::npos) {
    fail(ErrorKind::bad_input,
         "'{:.80}' is no architecture or GPU that Warpsight knows. Write it as sm_86, 8.6 or H100; "
         "`warpsight arch` lists them.",
         printable(text));
  }
  const NVIDIAArch arch = family ? NVIDIAArch::from_str(std::string(family->name()).append(rest))
                                 : NVIDIAArch::from_compute_capability(rest);
  named.target.compute_capability = arch.compute_capability;
  named.target = toolkit_support(named.target).target;
  return named;
}

BuildFlags build_flags(NamedTarget named) {
  const auto [target, with_ptx] = named;
  BuildFlags flags;
  flags.nvcc = fmt::format("-gencode=arch={},code={}", target.as_compute(), target.as_sm());
  if (with_ptx) flags.nvcc += fmt::format(" -gencode=arch={0},code={0}", target.as_compute());
  flags.cmake =
      fmt::format("-DCMAKE_CUDA_ARCHITECTURES={}{}", target.number(), with_ptx ? "" : "-real");
  if (target.variant != CudaTarget::Variant::family) {
    flags.pytorch = fmt::format("TORCH_CUDA_ARCH_LIST={}{}{}", to_string(target.compute_capability),
                                target.variant == CudaTarget::Variant::specific ? "a" : "",
                                with_ptx ? "+PTX" : "");
  }
  return flags;
}

}  // namespace warpsight::arch
