#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"

/// The path of a file, alone in its folder, that holds `bytes` until the next call.
inline const std::filesystem::path& scratch_file_with(std::string_view bytes) {
  static const std::filesystem::path path = "fuzz-" + std::to_string(getpid()) + "/input";
  std::filesystem::create_directory(path.parent_path());
  unlink(path.c_str());
  const warpsight::FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT, 0600));
  if (warpsight::write_all(file.get(), bytes) != 0) std::abort();
  return path;
}
