// The site's folder of captures. One that a node made has a hidden file, which its monitors lock.
// So pruning spares a running job, and whatever was put there by hand.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpsight::launch {

inline constexpr const char* node_mark = ".node";

struct FolderCaps {
  std::uint64_t bytes = std::uint64_t{20} << 30U;
  std::chrono::nanoseconds age = std::chrono::days(30);

  /// From WARPSIGHT_NODE_SIZE and WARPSIGHT_NODE_AGE. Throws Error for a bad value.
  static FolderCaps from_environment();
};

struct Pruned {
  std::uint64_t captures = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_left = 0;
};

/// The folders in `folder`, and those in each pod's own folder there. It follows no link.
std::vector<std::filesystem::path> folders_of_node(const std::filesystem::path& folder);

/// Marks the capture as a node's, and as in use while the result lives. Throws Error.
FileDescriptor hold_node_capture(const std::filesystem::path& capture);
/// Unless it is in use, or is no node's. It follows no link.
bool delete_node_capture(const std::filesystem::path& capture);

/// Deletes the oldest of the caller's own captures, or as root of anyone's, until they are within
/// the caps. Throws Error where the folder cannot be read.
Pruned prune(const std::filesystem::path& folder, const FolderCaps& caps);

}  // namespace warpsight::launch
