#include "arch/products.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <string>

#include "base/text.hpp"

namespace warpsight::arch {
namespace {

struct Products {
  int capability;
  std::string_view typical;
  // A name matches an entry if it has all of the entry's words.
  std::string_view entries;
};

// Newest first, so that "Jetson Orin Nano" is an Orin and "RTX 4000 Ada" is an Ada.
constexpr auto products = std::to_array<Products>({
    {121, "GB10 (DGX Spark)", "gb10,dgx spark"},
    {120, "RTX 5090, RTX PRO 6000", "5050,5060,5070,5080,5090,rtx pro"},
    {110, "Jetson Thor", "thor"},
    {103, "B300, GB300", "b300,gb300"},
    {100, "B200, GB200", "b100,b200,gb200"},
    {90, "H100, H200, GH200", "h100,h200,h800,h20,gh200"},
    {89, "L4, L40S, RTX 4090", "l4,l20,l40,l40s,4050,4060,4070,4080,4090,rtx ada"},
    {87, "Jetson Orin", "orin"},
    {86, "A10, A40, RTX 3090",
     "a2,a10,a10g,a16,a40,3050,3060,3070,3080,3090,a400,a1000,a2000,a4000,a4500,a5000,a5500,a6000"},
    {80, "A100, A30", "a100,a30,a800"},
    {75, "T4, RTX 2080", "t4,t4g,1650,1660,2060,2070,2080,quadro rtx,titan rtx"},
    {72, "Jetson Xavier", "xavier"},
    {70, "V100", "v100,v100s,gv100,titan v"},
    {62, "Jetson TX2", "tx2"},
    {61, "P40, GTX 1080", "p4,p40,1050,1060,1070,1080,titan xp"},
    {60, "P100", "p100,gp100"},
    {53, "Jetson Nano", "tx1,jetson nano"},
    {52, "M60, GTX 980", "m4,m40,m60,gtx 950,gtx 960,gtx 970,gtx 980"},
    {50, "GTX 750", "m10,gtx 750"},
});

std::set<std::string, std::less<>> words_of(std::string_view name) {
  std::string spaced = lower_case(name);
  std::replace_if(
      spaced.begin(), spaced.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      ' ');
  std::set<std::string, std::less<>> words;
  for (std::string_view word : split(spaced, ' ')) {
    if (word.starts_with("rtx") || word.starts_with("gtx")) {
      words.emplace(word.substr(0, 3));
      word.remove_prefix(3);
    }
    words.emplace(word.ends_with("ti") ? word.substr(0, word.size() - 2) : word);
  }
  return words;
}

}  // namespace

std::optional<ComputeCapability> capability_of_product(std::string_view name) {
  const auto words = words_of(name);
  for (const Products& row : products) {
    for (const std::string_view entry : split(row.entries, ',')) {
      const auto needed = split(entry, ' ');
      if (std::all_of(needed.begin(), needed.end(),
                      [&](auto word) { return words.contains(word); })) {
        return ComputeCapability::from_int(row.capability);
      }
    }
  }
  return std::nullopt;
}

std::string_view typical_products(ComputeCapability capability) {
  for (const Products& row : products) {
    if (row.capability == capability.as_int()) return row.typical;
  }
  return {};
}

}  // namespace warpsight::arch
