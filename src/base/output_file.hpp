#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/leftover.hpp"
#include "base/packer.hpp"

namespace warpsight {

/// Where a result goes. A regular file appears whole, at `commit`, or not at all.
/// Every member throws Error where it cannot write.
class OutputFile {
 public:
  /// Without `replace`, it refuses a file that exists.
  OutputFile(std::filesystem::path path, bool replace);
  /// It is compressed if its name ends in .gz, .zst, .xz or .bz2.
  struct PackedAsNamed {};
  OutputFile(const std::filesystem::path& path, bool replace, PackedAsNamed);
  static OutputFile standard_output();
  static OutputFile standard_error();
  /// `text` gets the bytes at `commit`.
  static OutputFile in_memory(std::string& text) { return OutputFile(text); }
  OutputFile(const OutputFile&) = delete;

  /// Before any `write`, for a format that is always compressed: gzip, unless the name chose.
  void compress();
  void write(std::string_view bytes);
  void commit();
  [[nodiscard]] std::string name() const { return path_.string(); }
  /// Where the file is until `commit`, for a library that must write it itself. Empty for a
  /// stream or a compressed file.
  [[nodiscard]] std::string partial_path() const {
    return partial_ && !packer_ ? partial_->path() : "";
  }
  /// Whether it is a terminal and NO_COLOR is not set.
  [[nodiscard]] bool wants_colour() const;
  /// Empty unless it is a terminal that knows its width.
  [[nodiscard]] std::optional<std::size_t> columns() const;

 private:
  OutputFile(int descriptor, const char* name);
  explicit OutputFile(std::string& text) : memory_(&text) {}
  void flush();
  void put(std::string_view bytes);
  void check(int problem) const;

  std::filesystem::path path_;
  std::optional<Leftover> partial_;
  bool replace_ = false;
  FileDescriptor file_;
  std::optional<Packer> packer_;
  std::string buffer_;
  std::string* memory_ = nullptr;
};

}  // namespace warpsight
