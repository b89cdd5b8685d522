#pragma once

#include <cstdint>
#include <vector>

#include "warpsight/device.hpp"

struct nvmlEventSet_st;

namespace warpsight::device {

/// Hears the Xid errors that a GPU reports from now on.
class XidListener {
 public:
  explicit XidListener(const Device& gpu);
  XidListener(const XidListener&) = delete;
  ~XidListener();

  /// False where the driver does not report them.
  [[nodiscard]] bool listening() const { return listening_; }
  /// Those since the last call. It does not wait.
  std::vector<std::uint64_t> take();

 private:
  nvmlEventSet_st* events_ = nullptr;
  bool listening_ = false;
};

}  // namespace warpsight::device
