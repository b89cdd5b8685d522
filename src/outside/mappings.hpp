// The files that another process has mapped, and what they export.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "binary/elf.hpp"

namespace warpsight::outside {

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  bool is_code = false;
  /// Its device and inode.
  std::string identity;
  /// As the process sees it, with " (deleted)" if it was.
  std::string path;

  [[nodiscard]] std::string_view file_name() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
  }
};

/// Empty where they may not be read.
std::vector<Mapping> file_mappings(std::uint32_t pid);

using Symbols = std::map<std::string, Elf64_Sym, std::less<>>;
/// Those that it defines and that pass. It looks only if some name contains `sign`.
Symbols exported_symbols(const binary::Elf& elf, std::string_view sign,
                         const std::function<bool(std::string_view)>& wanted);

}  // namespace warpsight::outside
