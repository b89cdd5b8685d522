#include "input/format.hpp"

#include "capture/capture_reader.hpp"

namespace warpsight::input {
namespace {

class CaptureFormat : public Format {
 public:
  [[nodiscard]] Names names() const override {
    return {.input = "a folder that `warpsight run` made",
            .in_folder = "segment files",
            .named_first = true};
  }

  bool claim(const Candidate& candidate) override {
    if (!captures_.add(candidate.path)) return false;
    any_ = true;
    return true;
  }

  // All captures are interleaved as one.
  [[nodiscard]] std::size_t source_count() const override { return any_ ? 1 : 0; }

  void read(model::ReadContext& context, model::Sink& sink) const override {
    captures_.read(context, sink);
  }

 private:
  capture::CaptureReader captures_;
  bool any_ = false;
};

}  // namespace

std::unique_ptr<Format> capture_format(const Progress& /*progress*/) {
  return std::make_unique<CaptureFormat>();
}

}  // namespace warpsight::input
