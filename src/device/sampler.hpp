// Reads GPUs again and again. Any NVML call can hang for good, so each GPU has a thread of its own,
// and none is ever joined: a reader must own, or share, everything that it touches.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace warpsight::device {

/// What is read of one GPU, and where it goes. It is called on that GPU's thread, and must not
/// throw.
class GpuReader {
 public:
  virtual ~GpuReader() = default;
  /// Comes before each `read`, for means that are measured over the time until that is due.
  virtual void measure_until(std::chrono::steady_clock::time_point /*due*/) {}
  /// Returns false to be called no more.
  virtual bool read() = 0;
};

using GpuReaders = std::vector<std::shared_ptr<GpuReader>>;

/// Its threads block every signal, and go on until `finish`, even if it is destroyed.
class Sampler {
 public:
  /// Returns at once: `find_gpus`, which starts NVML and must not throw, has a thread too.
  /// Each GPU is read as soon as it is found, and then after every `period`.
  static Sampler start(std::chrono::nanoseconds period, std::function<GpuReaders()> find_gpus);

  /// Asks for a last reading of each GPU. Returns false if some are still to come after `patience`.
  [[nodiscard]] bool finish(std::chrono::nanoseconds patience) const;

 private:
  class Threads;
  explicit Sampler(std::shared_ptr<Threads> threads) : threads_(std::move(threads)) {}

  std::shared_ptr<Threads> threads_;
};

}  // namespace warpsight::device
