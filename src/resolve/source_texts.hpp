#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpsight::resolve {

/// The source files from which a report quotes. An input can name any number of files, each in any
/// number of ways, so each file is read once and all of them together have a limit.
class SourceTexts {
 public:
  static constexpr std::uint64_t max_total_bytes = 64 << 20;
  static constexpr std::size_t max_quoted_bytes = 1000;

  /// The line, cut to `max_quoted_bytes`, if the file has that hash.
  std::optional<std::string> line(const std::string& path, std::uint64_t hash, std::uint32_t number,
                                  bool indented = false);

 private:
  struct File {
    std::string text;
    std::optional<std::uint64_t> hash;  // Empty for a file that was not read.
    /// The newlines before each block of the text. An offset for each line could outweigh it.
    std::vector<std::uint32_t> newlines_before;
  };
  const File* file_at(const std::string& path);

  std::map<std::pair<dev_t, ino_t>, File> files_;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace warpsight::resolve
