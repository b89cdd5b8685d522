#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "launch/child.hpp"
#include "model/record_options.hpp"

namespace warpsight::launch {

struct RunOptions {
  std::vector<std::string> command;
  /// Empty for a new name in the working folder.
  std::filesystem::path capture;
  model::RecordOptions record;
  bool paused = false;
  /// Runs with one id share a capture. The default is the launcher's.
  std::optional<std::string> job_id;
  bool group_readable = false;
};

struct RunResult {
  /// Where the capture is now. Empty if it was deleted while the program ran.
  std::optional<std::filesystem::path> capture;
  Ending ending;
  /// Other runs write to the capture too, and may not have ended.
  bool shared = false;
  bool first_rank = true;
};

/// The program was not found (127), or cannot be run (126).
class CannotStart : public std::runtime_error {
 public:
  CannotStart(int status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

/// Runs a program under the recorder. Where recording is impossible, it warns and runs it anyway.
/// Throws CannotStart, or Error where the capture cannot be made and the job is neither sampled,
/// shared nor a scheduler's; then nothing is left behind.
RunResult run(const RunOptions& options, const std::function<void(const std::string&)>& warn);

/// What a launcher tells the recorder, but for the address of its roll call.
model::EnvironmentChanges recorder_settings(const model::RecordOptions& options,
                                            const std::filesystem::path& capture);

/// For a process that leaves a thread inside NVML: a library's exit handlers may wait for that
/// call, or free what it is using.
void skip_exit_handlers();

}  // namespace warpsight::launch
