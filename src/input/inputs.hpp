#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "input/progress.hpp"
#include "trace/source.hpp"

namespace warpsight::input {

/// Any number of INPUTs as one source. They are told apart by content, never by name.
class Inputs : public trace::Source {
 public:
  /// Throws Error for a path that is missing or is nothing that Warpsight reads.
  explicit Inputs(const std::vector<std::filesystem::path>& paths, Progress progress = {});

  void read(trace::ReadContext& context, trace::Sink& sink) const override;

 private:
  std::vector<std::unique_ptr<trace::Source>> sources_;
  Progress progress_;
  bool only_source_ = false;
};

}  // namespace warpsight::input
