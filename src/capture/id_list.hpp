#pragma once

#include <array>
#include <cstddef>
#include <set>
#include <vector>

namespace warpsight::capture {

/// What a segment's numbers stand for, from 0 for none. A segment with new range names for each
/// step repeats the same few ids once those are grouped, so equal blocks are stored once.
template <class Id>
class IdList {
 public:
  IdList() = default;
  IdList(IdList&&) noexcept = default;
  IdList& operator=(IdList&&) noexcept = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  Id operator[](std::size_t number) const {
    const std::size_t block = number / block_size;
    return (block < full_.size() ? *full_[block] : last_)[number % block_size];
  }
  void push_back(Id id) {
    last_[size_ % block_size] = id;
    if (++size_ % block_size == 0) full_.push_back(&*distinct_.insert(last_).first);
  }

 private:
  static constexpr std::size_t block_size = 256;
  using Block = std::array<Id, block_size>;

  std::set<Block> distinct_;
  std::vector<const Block*> full_;
  Block last_{};
  std::size_t size_ = 1;
};

}  // namespace warpsight::capture
