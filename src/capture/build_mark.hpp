// Tells one build of a binary from another at the same path. A native frame holds the mark in
// place of a function, so that no address is looked up in another build than the one that ran.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpsight::capture {

/// The GNU build id in a segment of ELF notes, or nothing.
std::string_view build_id_in(std::string_view notes);

/// From the build id or, without one, from the file's size and time.
std::string build_mark(std::string_view build_id, const std::filesystem::path& file);

/// Whether the file is now the build that `mark` was made of.
bool is_build(const std::filesystem::path& file, std::string_view mark);

}  // namespace warpsight::capture
