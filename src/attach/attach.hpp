// Records a window of a job that is already running.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "model/record_options.hpp"

namespace warpsight::attach {

struct AttachOptions {
  std::uint32_t pid = 0;
  /// Empty for a new name in the working folder.
  std::filesystem::path capture;
  /// The window ends at the first of these.
  std::optional<std::uint64_t> steps;
  std::optional<std::chrono::nanoseconds> length;
  /// Is asked now and then whether the capture so far will do.
  std::function<bool(const std::filesystem::path&)> has_enough;
  model::RecordOptions record;
};

/// Returns the capture: a new one, or that of the `run` which started the job. An interrupt ends
/// the window early. Throws NoSafePoint or Error where no process could be recorded.
std::filesystem::path record_window(const AttachOptions& options,
                                    const std::function<void(const std::string&)>& warn);

}  // namespace warpsight::attach
