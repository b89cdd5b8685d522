#include "session/run.hpp"

#include <array>
#include <ctime>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "driver/cuda.hpp"
#include "record/settings.hpp"
#include "session/monitor.hpp"
#include "session/recorder_library.hpp"
#include "trace/control.hpp"

namespace warpsight::session {
namespace {

namespace fs = std::filesystem;
using Environment = std::map<std::string, std::string>;

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::ignore = std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return text.data();
}

fs::path create_capture(const fs::path& wanted, const std::string& program) {
  const std::string stem = fmt::format("{:.100}-{}", program, time_stamp());
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("-{}", attempt);
    fs::path folder = wanted.empty() ? fs::path(stem + suffix + ".warpsight") : wanted;
    if (trace::create_capture_folder(folder)) return folder;
    if (!wanted.empty()) {
      fail(ErrorKind::io,
           "{} already exists, and a capture never replaces anything. Name a new folder with -o.",
           folder.string());
    }
  }
}

// Throws Error where injecting the recorder is impossible or would displace another tool.
Environment recording_environment(const RunOptions& options, const fs::path& capture) {
  refuse_other_profiler(false);
  const fs::path recorder = recorder_library();
  Environment added{{record::cuda_injection_variable, recorder},
                    {record::nvtx_injection_variable, recorder},
                    {record::capture_variable, fs::absolute(capture)}};
  if (options.all_calls) added[record::all_calls_variable] = "1";
  if (options.blocking_launches) added[record::blocking_variable] = "1";
  if (options.keep) added[record::keep_variable] = std::to_string(options.keep->count());
  return added;
}

Child start_program(const RunOptions& options, const Environment& environment) {
  try {
    return {options.command, environment};
  } catch (const std::system_error& error) {
    const std::string& program = options.command.front();
    if (error.code() == std::errc::no_such_file_or_directory) {
      throw CannotStart(127, fmt::format("{}: no such program. Check its name and PATH; for one in "
                                         "this folder, write ./ before it.",
                                         program));
    }
    throw CannotStart(126, fmt::format("cannot run {}: {}. Check that it is an executable file.",
                                       program, error.code().message()));
  }
}

}  // namespace

RunResult run(const RunOptions& options, const std::function<void(const std::string&)>& warn) {
  const std::string program = fs::path(options.command.front()).filename();
  const fs::path capture = create_capture(options.capture, program);
  std::optional<Monitor> monitor;
  std::optional<Child> child;
  try {
    monitor.emplace(capture, program, options.keep);
    if (options.paused) trace::send_request(capture, trace::Request::pause);
    Environment environment;
    try {
      environment = recording_environment(options, capture);
      driver::Cuda::get();
    } catch (const Error& error) {
      warn(fmt::format("{} The program runs unrecorded.", error.what()));
      monitor->note(trace::NoteKind::not_recorded, 0, error.what());
    }
    child.emplace(start_program(options, environment));
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove_all(capture, ignored);
    throw;
  }
  // From here on, a full disk or a closed pipe must not take the exit status from the program.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  monitor->start_sampling();
  const Ending ending = child->wait();
  child->stop_forwarding();
  monitor->finish(ending);
  return {capture, ending};
}

}  // namespace warpsight::session
