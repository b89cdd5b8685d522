#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "binary/bytes.hpp"

namespace warpsight::binary {

struct Section {
  std::string_view name;
  Bytes bytes;
  bool is_data = false;
};

/// A host binary or a cubin. It reads only 64-bit little-endian files, since CUDA has no others.
class Elf {
 public:
  explicit Elf(Bytes file);
  Elf(const Elf&) = delete;

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }

 private:
  Elf64_Ehdr header_;
  std::string names_;
  std::vector<Section> sections_;
};

}  // namespace warpsight::binary
