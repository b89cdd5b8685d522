// Lets a kernel say which launch it is, so that `warpsight which` can find it in a trace.
// It is for nvcc and NVRTC, and has nothing to link. Plain C++ sees only `Stamp`.
#pragma once

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>
#endif

namespace warpsight {

struct Stamp {
  /// The replays of a graph repeat their grid ids, so it takes the time to tell them apart.
  unsigned long long grid_id;
  /// The GPU's own clock, which is near the trace's but not on it.
  unsigned long long time_ns;
  /// Yours. The join does not use it.
  unsigned long long tag;
};

#ifdef __CUDACC__

__device__ inline unsigned long long grid_id() {
  unsigned long long id;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(id));
  return id;
}

__device__ inline Stamp stamp(unsigned long long tag = 0) {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return {grid_id(), time, tag};
}

__device__ inline bool is_first_thread() {
  return (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0;
}

/// Prints one line for the launch. CUDA's printf drops lines past about 1 MB between synchronises.
__device__ inline void print_stamp(unsigned long long tag = 0) {
  if (!is_first_thread()) return;
  const Stamp now = stamp(tag);
  printf("warpsight-stamp grid_id=%llu time_ns=%llu tag=%llu\n", now.grid_id, now.time_ns, now.tag);
}

/// Device memory that kernels append to. Pass it by value. `*count` starts at 0, and goes on
/// counting past `capacity`.
struct StampLog {
  Stamp* stamps;
  unsigned long long* count;
  unsigned long long capacity;

  /// Appends once for the launch, however many threads call it. The first thread must be one.
  __device__ void append(unsigned long long tag = 0) const {
    if (!is_first_thread()) return;
    const Stamp now = stamp(tag);
    const unsigned long long slot = atomicAdd(count, 1ULL);
    if (slot < capacity) stamps[slot] = now;
  }
};

#ifndef __CUDACC_RTC__

extern "C" int getpid() noexcept;  // <unistd.h> would claim names such as `read` and `link`.

/// Owns a StampLog on the current device. Reading it waits for the device. It throws
/// std::runtime_error where CUDA fails.
class StampBuffer {
 public:
  explicit StampBuffer(unsigned long long capacity) : log_{nullptr, nullptr, capacity} {
    check(cudaMalloc(&log_.count, sizeof *log_.count + capacity * sizeof(Stamp)));
    log_.stamps = reinterpret_cast<Stamp*>(log_.count + 1);
    check(cudaMemset(log_.count, 0, sizeof *log_.count));
    check(cudaStreamSynchronize(nullptr));
  }
  StampBuffer(const StampBuffer&) = delete;
  StampBuffer& operator=(const StampBuffer&) = delete;
  ~StampBuffer() { cudaFree(log_.count); }

  StampLog log() const { return log_; }

  std::vector<Stamp> read() const {
    std::vector<Stamp> stamps(std::min(count(), log_.capacity));
    check(cudaMemcpy(stamps.data(), log_.stamps, stamps.size() * sizeof(Stamp), cudaMemcpyDefault));
    return stamps;
  }

  /// How many stamps did not fit.
  unsigned long long overflow() const { return std::max(count(), log_.capacity) - log_.capacity; }

  /// One line for each stamp, as `warpsight which --stamps` reads them.
  void print(std::FILE* out = stdout) const {
    const int pid = getpid();
    for (const Stamp& one : read()) {
      std::fprintf(out, "warpsight-stamp grid_id=%llu time_ns=%llu pid=%d tag=%llu\n", one.grid_id,
                   one.time_ns, pid, one.tag);
    }
    if (const unsigned long long lost = overflow()) {
      std::fprintf(stderr, "warpsight: %llu stamps did not fit. Make the StampBuffer larger.\n",
                   lost);
    }
  }

 private:
  static void check(cudaError_t result) {
    if (result == cudaSuccess) return;
    throw std::runtime_error(std::string("StampBuffer: ") + cudaGetErrorString(result));
  }

  unsigned long long count() const {
    unsigned long long appended = 0;
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(&appended, log_.count, sizeof appended, cudaMemcpyDefault));
    return appended;
  }

  StampLog log_;
};

#endif
#endif

}  // namespace warpsight
