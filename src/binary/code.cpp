#include "binary/code.hpp"

#include <algorithm>

#include "arch/compatibility.hpp"
#include "base/text.hpp"
#include "binary/elf.hpp"

namespace warpsight::binary {
namespace {

constexpr std::size_t max_functions_named = 3;
constexpr unsigned char older_cubin_abi = 0x33;
constexpr unsigned older_specific_flag = 0x800;

std::string_view word_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return {};
  text = trim(text.substr(at + marker.size(), 64 << 10));
  return text.substr(0, text.find_first_of(std::string_view(" \t\r\n(,\0", 7)));
}

// `90a`.
std::optional<CudaTarget> target_numbered(std::string_view text) {
  CudaTarget target;
  if (text.ends_with('a') || text.ends_with('f')) {
    target.variant = static_cast<CudaTarget::Variant>(text.back());
    text.remove_suffix(1);
  }
  const auto number = parse_integer<std::uint16_t>(text);
  if (!number) return std::nullopt;
  target.compute_capability = ComputeCapability::from_int(*number);
  return target;
}

std::string_view after_comments(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const bool line = text.starts_with("//");
    if (!line && !text.starts_with("/*")) return text;
    const std::size_t end = line ? text.find_first_of("\r\n") : text.find("*/");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (line ? 1 : 2));
  }
}

}  // namespace

std::uint64_t Code::bytes() const {
  std::uint64_t total = 0;
  for (const Container& container : containers)
    total += container.has_functions ? container.bytes : 0;
  return total;
}

// A cubin runs under any driver of its toolkit's major version, or a later one.
ImageFacts read_cubin(Bytes file) {
  const Elf elf(file);
  const bool older = elf.header().e_ident[EI_OSABI] == older_cubin_abi;
  const unsigned flags = elf.header().e_flags;
  ImageFacts facts{
      {Image::cubin,
       {ComputeCapability::from_int(static_cast<int>((older ? flags : flags >> 8U) & 0xffU))}}};
  if (older && (flags & older_specific_flag) != 0)
    facts.image.target.variant = CudaTarget::Variant::specific;
  if (older && elf.header().e_version < 1000)
    facts.image.needs = {static_cast<int>(elf.header().e_version / 10), 0};
  for (const Section& section : elf.sections()) {
    if (section.name.starts_with(".text.") && facts.functions.size() < max_functions_named) {
      facts.functions.emplace_back(section.name.substr(6));
    } else if (section.name == ".note.nv.tkinfo") {
      const std::string note = section.bytes.read_up_to(0, 4096);
      if (const auto built = target_numbered(word_after(note, "-arch sm_")))
        facts.image.target.variant = built->variant;
      facts.image.needs = {
          parse_integer<std::uint8_t>(split(word_after(note, "release "), '.').front()).value_or(0),
          0};
    }
  }
  return facts;
}

std::optional<ImageFacts> read_ptx(std::string_view text) {
  text = after_comments(text);
  if (!text.starts_with(".version")) return std::nullopt;
  const auto version = split(word_after(text, ".version"), '.');
  const auto major = parse_integer<std::uint8_t>(version.front());
  const auto minor = parse_integer<std::uint8_t>(version.back());
  const std::string_view name = word_after(text, ".target");
  if (!major || !minor || version.size() != 2) return std::nullopt;
  const auto target = target_numbered(name.substr(name.find('_') + 1));
  if (!target) corrupt("its PTX names no target");
  ImageFacts facts{{Image::ptx, *target, arch::cuda_for_ptx(*major, *minor)}};
  for (std::size_t at = text.find(".entry");
       at != std::string_view::npos && facts.functions.size() < max_functions_named;
       at = text.find(".entry", at + 1)) {
    facts.functions.emplace_back(word_after(text.substr(at), ".entry"));
  }
  if (facts.functions.empty() && text.find(".func") != std::string_view::npos)
    facts.functions.emplace_back("(device functions)");
  return facts;
}

}  // namespace warpsight::binary
