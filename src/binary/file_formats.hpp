#pragma once

#include <functional>
#include <optional>

#include "binary/code.hpp"

namespace warpsight::binary {

/// The code in an ELF file, a static library, a fatbin, a cubin or PTX. Empty for
/// any other kind of file. Throws Unreadable.
std::optional<Code> read_code(Bytes file, bool unpack_gzip,
                              const std::function<bool(const Container&)>& wants_kernels);

}  // namespace warpsight::binary
