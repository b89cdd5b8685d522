#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace warpsight::record::python {

/// Python's name for a file as an absolute path. Names such as `<string>` stay as they are.
std::string source_path(const std::string& name);

/// When this process, or the one that it was forked from, began: no code was loaded before.
std::optional<std::int64_t> program_start_ns();

/// Empty where the file has changed since `time`, for then its text may not be what was loaded.
std::optional<std::uint64_t> hash_unchanged_since(const std::string& path, std::int64_t time);

}  // namespace warpsight::record::python
