// What a binary's symbols and DWARF say of its addresses, separate debug files included.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "capture/native_frames.hpp"

namespace warpsight::symbols {

/// Each part is empty or 0 where it is not known.
struct CodePlace {
  std::string function;  // As the binary spells it, which is mostly mangled.
  std::string file;
  std::uint32_t line = 0;
};

/// For each address, the function that holds it and then those inlined there. Never none.
using CodePlaces = std::map<std::uint64_t, std::vector<CodePlace>>;

/// What it reads of a binary stays in memory for good.
CodePlaces look_up(const capture::Build& build, const capture::Addresses& addresses);

inline constexpr std::chrono::seconds patience_for_a_binary{20};

/// The same in a child process, which takes the memory and any crash with it. Empty if that failed
/// or took too long.
std::optional<CodePlaces> look_up_apart(const capture::Build& build,
                                        const capture::Addresses& addresses);

}  // namespace warpsight::symbols
