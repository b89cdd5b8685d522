#pragma once

#include <filesystem>
#include <vector>

#include "input/progress.hpp"
#include "model/source.hpp"

namespace warpsight::input {

/// PyTorch profiler traces, one for each rank. A second copy of one does not count.
class PyTorchReader : public model::Source {
 public:
  explicit PyTorchReader(Progress progress) : progress_(std::move(progress)) {}

  /// Adds a file of JSON, or those in a folder. False if there is none.
  bool add(const std::filesystem::path& path);
  [[nodiscard]] std::size_t file_count() const { return file_count_; }

  /// Throws Error for JSON that is no trace, or where no trace has GPU work.
  void read(model::ReadContext& context, model::Sink& sink) const override;

 private:
  struct Input {
    std::filesystem::path path;
    std::vector<std::filesystem::path> files;
    std::vector<std::filesystem::path> empty_files;
  };

  Progress progress_;
  std::vector<Input> inputs_;
  std::size_t file_count_ = 0;
};

}  // namespace warpsight::input
