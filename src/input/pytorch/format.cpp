#include "input/format.hpp"

#include "input/pytorch/pytorch_reader.hpp"

namespace warpsight::input {
namespace {

class PyTorchFormat : public Format {
 public:
  explicit PyTorchFormat(const Progress& progress) : traces_(progress) {}

  [[nodiscard]] Names names() const override {
    return {"a PyTorch profiler trace", "PyTorch traces"};
  }
  bool claim(const Candidate& candidate) override { return traces_.add(candidate.path); }
  [[nodiscard]] std::size_t source_count() const override { return traces_.file_count(); }
  void read(model::ReadContext& context, model::Sink& sink) const override {
    traces_.read(context, sink);
  }

 private:
  PyTorchReader traces_;
};

}  // namespace

std::unique_ptr<Format> pytorch_format(const Progress& progress) {
  return std::make_unique<PyTorchFormat>(progress);
}

}  // namespace warpsight::input
