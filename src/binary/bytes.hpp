#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace warpsight::binary {

/// A file that cannot be judged. `what()` says why, without naming the file.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void corrupt(std::string_view problem) {
  throw Unreadable("it is cut or corrupt: " + std::string(problem) + ". Copy or build it again.");
}

/// Bytes that can be read at any offset. Mapping a file would count it all as our memory.
class Storage {
 public:
  virtual ~Storage() = default;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  virtual void read(std::uint64_t offset, char* into, std::size_t count) = 0;
};

/// A part of a Storage, which it never reads outside. Every member throws Unreadable instead.
class Bytes {
 public:
  explicit Bytes(Storage& storage) : storage_(&storage), size_(storage.size()) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Bytes part(std::uint64_t offset, std::uint64_t count) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Fewer, where it ends first.
  [[nodiscard]] std::string read_up_to(std::uint64_t offset, std::uint64_t count) const;

  /// For little-endian formats, on a little-endian host.
  template <class Plain>
  [[nodiscard]] Plain get(std::uint64_t offset) const {
    Plain value{};
    std::memcpy(&value, read(offset, sizeof value).data(), sizeof value);
    return value;
  }

 private:
  Storage* storage_;
  std::uint64_t offset_ = 0;
  std::uint64_t size_;
};

class FileStorage : public Storage {
 public:
  FileStorage(const std::filesystem::path& path, std::function<void(std::size_t)> on_read);
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, char* into, std::size_t count) override;

 private:
  FileDescriptor file_;
  std::uint64_t size_ = 0;
  std::function<void(std::size_t)> on_read_;
};

class MemoryStorage : public Storage {
 public:
  explicit MemoryStorage(std::string_view bytes) : bytes_(bytes) {}
  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }
  void read(std::uint64_t offset, char* into, std::size_t count) override {
    bytes_.copy(into, count, offset);
  }

 private:
  std::string_view bytes_;
};

}  // namespace warpsight::binary
