#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/scratch_file.hpp"

namespace warpsight {

/// Sorts any number of items by their `<` in bounded memory, using a scratch file past
/// `memory_bytes`. Add them all, then take them. Throws Error where the disk is full.
template <class Item>
class ExternalSorter {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  explicit ExternalSorter(std::size_t memory_bytes = 64 << 20)
      : capacity_(std::max<std::size_t>(memory_bytes / sizeof(Item), 1)) {}

  void add(const Item& item) {
    if (items_.size() == capacity_) spill();
    // Growing by doubling would overshoot the limit, and untouched pages cost nothing.
    if (items_.size() == 1024) items_.reserve(capacity_);
    items_.push_back(item);
  }

  /// Whether nothing was added. Ask before taking any.
  [[nodiscard]] bool empty() const { return items_.empty(); }

  /// Null after the last. The item is valid until the next call.
  const Item* next() {
    if (!std::exchange(taking_, true)) {
      start_merge();
    } else if (runs_.empty()) {
      return nullptr;
    } else if (!advance(runs_.back())) {
      runs_.pop_back();
    } else {
      std::push_heap(runs_.begin(), runs_.end());
    }
    if (runs_.empty()) return nullptr;
    std::pop_heap(runs_.begin(), runs_.end());
    return &runs_.back().head();
  }

 private:
  struct Run {
    std::uint64_t offset = 0;
    std::size_t on_disk = 0;
    std::vector<Item> loaded;
    std::size_t position = 0;

    [[nodiscard]] const Item& head() const { return loaded[position]; }
    bool operator<(const Run& other) const { return other.head() < head(); }
  };

  // A merge sort, since the items come in long sorted stretches.
  void sort() { std::stable_sort(items_.begin(), items_.end()); }

  void spill() {
    sort();
    if (!file_) file_.emplace();
    runs_.push_back({file_->append(items_.data(), items_.size() * sizeof(Item)), items_.size()});
    items_.clear();
  }

  void start_merge() {
    if (file_) {
      spill();
      items_ = std::vector<Item>();
      for (Run& run : runs_) advance(run);
      std::make_heap(runs_.begin(), runs_.end());
    } else if (!items_.empty()) {
      sort();
      runs_.push_back({.loaded = std::move(items_)});
    }
  }

  bool advance(Run& run) {
    if (++run.position < run.loaded.size()) return true;
    if (run.on_disk == 0) return false;
    constexpr std::size_t items_per_read = 512;
    run.loaded.resize(std::min(run.on_disk, items_per_read));
    file_->read(run.offset, run.loaded.data(), run.loaded.size() * sizeof(Item));
    run.offset += run.loaded.size() * sizeof(Item);
    run.on_disk -= run.loaded.size();
    run.position = 0;
    return true;
  }

  std::size_t capacity_;
  std::vector<Item> items_;
  std::vector<Run> runs_;  // While taking: a heap, and then the run that gave the last item.
  std::optional<ScratchFile> file_;
  bool taking_ = false;
};

}  // namespace warpsight
