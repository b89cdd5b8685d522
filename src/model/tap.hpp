// The C entry point through which a warpsight::Recorder uses the recorder library. That library
// may be of another release, injected by another `warpsight run`, so this table never changes.
#pragma once

#include <cstddef>

struct WarpsightTapV1 {
  /// Starts recording, unless it has started. From then on, another thread calls `on_chunk` with
  /// the payloads of one segment's chunks (docs/capture-format.md). On failure it returns null,
  /// with a warpsight::ErrorKind in `error_kind` and a message in `error`.
  void* (*attach)(void (*on_chunk)(void* context, const char* payload, std::size_t size),
                  void* context, int* error_kind, char* error, std::size_t error_size);
  /// Returns once the work that has finished has been delivered.
  void (*flush)(void* tap);
  /// Flushes first. There are no calls of `on_chunk` after it.
  void (*detach)(void* tap);
};

extern "C" const WarpsightTapV1* warpsight_tap_v1() noexcept;
