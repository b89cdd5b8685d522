#pragma once

#include <zlib.h>

#include <deque>
#include <optional>

#include "binary/bytes.hpp"

namespace warpsight::binary {

inline constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{32} << 30U;
[[noreturn]] void refuse_expansion();

/// Deflated bytes, readable at any offset without unpacking them anywhere. An ELF file's index is
/// at its end, so the inflater's state is saved now and then, to go back to.
class InflatedStorage : public Storage {
 public:
  /// With a size, `packed` is a zip member. Without, it is a gzip file, which is read once to find
  /// it.
  InflatedStorage(Bytes packed, std::optional<std::uint64_t> size);

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, char* into, std::size_t count) override;

 private:
  struct Inflater {
    Inflater() = default;
    Inflater(const Inflater&) = delete;
    ~Inflater() { inflateEnd(&stream); }
    void become(Inflater& other);
    z_stream stream{};
  };

  /// Moves the window on. False at the end of the data.
  bool advance();

  Bytes packed_;
  std::uint64_t size_;
  Inflater inflater_;
  std::deque<Inflater> checkpoints_;
  std::string window_;  // It ends at the inflater's total_out.
  bool ended_ = false;
};

}  // namespace warpsight::binary
