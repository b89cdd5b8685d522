#pragma once

#include <cstddef>

#include "capture/batch_codec.hpp"
#include "record/core/output.hpp"

namespace warpsight::record {

/// Hands chunks to a warpsight::Recorder in this process.
class TapOutput : public Output {
 public:
  using Callback = void (*)(void* context, const char* payload, std::size_t size);

  TapOutput(const model::Dictionary& dictionary, Callback on_chunk, void* context)
      : encoder_(dictionary), on_chunk_(on_chunk), context_(context) {}

  void write(const model::Batch& batch) override {
    if (batch.size() == 0) return;
    const std::string_view payload = encoder_.encode(batch);
    on_chunk_(context_, payload.data(), payload.size());
  }

  void finish() override {}

 private:
  capture::BatchEncoder encoder_;
  Callback on_chunk_;
  void* context_;
};

}  // namespace warpsight::record
