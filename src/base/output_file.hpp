#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace warpsight {

/// Where a result goes. A regular file appears whole, at `commit`, or not at all.
/// Every member throws Error where it cannot write.
class OutputFile {
 public:
  /// Without `replace`, it refuses a file that exists.
  OutputFile(std::filesystem::path path, bool replace);
  static OutputFile standard_output();
  static OutputFile standard_error();
  /// `text` gets the bytes at `commit`.
  static OutputFile in_memory(std::string& text) { return OutputFile(text); }
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();
  [[nodiscard]] std::string name() const { return path_.string(); }
  /// Where the file is until `commit`, for a library that must write it itself. Empty for a stream.
  [[nodiscard]] const std::string& partial_path() const { return partial_path_; }
  /// Whether it is a terminal and NO_COLOR is not set.
  [[nodiscard]] bool wants_colour() const;

 private:
  OutputFile(int descriptor, const char* name);
  explicit OutputFile(std::string& text) : memory_(&text) {}
  void flush();
  void check(int problem) const;

  std::filesystem::path path_;
  std::string partial_path_;
  bool replace_ = false;
  FileDescriptor file_;
  std::string buffer_;
  std::string* memory_ = nullptr;
};

}  // namespace warpsight
