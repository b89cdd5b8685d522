#include "input/format.hpp"

#include "input/pytorch/pytorch_reader.hpp"

namespace warpsight::input {
namespace {

struct PyTorchPart : Part {
  explicit PyTorchPart(const Progress& progress) : traces(progress) {}

  void read(model::ReadContext& context, model::Sink& sink) const override {
    traces.read(context, sink);
  }
  // Its times are known only once it has been parsed, so it is read first.
  [[nodiscard]] Outline outline() const override { return {model::no_value}; }
  [[nodiscard]] bool has_one_time_order() const override { return traces.file_count() == 1; }

  PyTorchReader traces;
};

class PyTorchFormat : public Format {
 public:
  explicit PyTorchFormat(const Progress& progress)
      : part_(std::make_unique<PyTorchPart>(progress)) {}

  [[nodiscard]] Names names() const override {
    return {"a PyTorch profiler trace", "PyTorch traces"};
  }
  bool claim(const Candidate& candidate) override { return part_->traces.add(candidate.path); }

  Parts take_parts() override {
    Parts parts;
    if (part_->traces.file_count() > 0) parts.push_back(std::move(part_));
    return parts;
  }

 private:
  std::unique_ptr<PyTorchPart> part_;
};

}  // namespace

std::unique_ptr<Format> pytorch_format(const Progress& progress) {
  return std::make_unique<PyTorchFormat>(progress);
}

}  // namespace warpsight::input
