#include "session/run.hpp"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "driver/cuda.hpp"
#include "record/settings.hpp"
#include "session/monitor.hpp"

namespace warpsight::session {
namespace {

namespace fs = std::filesystem;
using Environment = std::map<std::string, std::string>;

constexpr const char* cuda_injection = "CUDA_INJECTION64_PATH";
constexpr const char* nvtx_injection = "NVTX_INJECTION64_PATH";

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::ignore = std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return text.data();
}

// Private to its user: kernel and range names can say much about a model.
fs::path create_capture(const fs::path& wanted, const std::string& program) {
  const std::string stem = fmt::format("{:.100}-{}", program, time_stamp());
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("-{}", attempt);
    fs::path folder = wanted.empty() ? fs::path(stem + suffix + ".warpsight") : wanted;
    if (mkdir(folder.c_str(), 0700) == 0) return folder;
    if (errno != EEXIST) {
      fail(ErrorKind::io, "cannot create {}: {}. Name a writable place with -o.", folder.string(),
           errno_text(errno));
    }
    if (!wanted.empty()) {
      fail(ErrorKind::io,
           "{} already exists, and a capture never replaces anything. Name a new folder with -o.",
           folder.string());
    }
  }
}

// Throws Error where injecting the recorder is impossible or would displace another tool.
Environment recording_environment(const RunOptions& options, const fs::path& capture) {
  if (const auto other = environment_value(cuda_injection)) {
    fail(ErrorKind::unavailable,
         "another profiler is already injected ({}={}), and it gets the records. Run one tool at a "
         "time.",
         cuda_injection, fs::path(*other).filename().string());
  }
  const fs::path recorder =
      driver::own_binary().parent_path().parent_path() / "lib" / record::recorder_file_name;
  if (!fs::exists(recorder)) {
    fail(ErrorKind::unavailable, "{} is missing. Keep Warpsight's bin/ and lib/ together.",
         recorder.string());
  }
  Environment added{{cuda_injection, recorder},
                    {nvtx_injection, recorder},
                    {record::capture_variable, fs::absolute(capture)}};
  if (options.all_calls) added[record::all_calls_variable] = "1";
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
    monitor.emplace(capture, program);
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
