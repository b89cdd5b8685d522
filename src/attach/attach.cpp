#include "attach/attach.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "attach/staging.hpp"
#include "attach/target.hpp"
#include "attach/window_of_run.hpp"
#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "launch/capture_claim.hpp"
#include "launch/monitor.hpp"
#include "launch/recorder_library.hpp"
#include "launch/run.hpp"
#include "model/settings.hpp"

namespace warpsight::attach {
namespace {

using namespace std::chrono_literals;
using State = model::AttachmentStatus::State;
using Warn = std::function<void(const std::string&)>;

// CUPTI starts and ends only once the GPU has run what is queued.
constexpr auto patience_for_cupti = 10s;

volatile std::sig_atomic_t interrupted = 0;

// A second signal has its usual effect.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool others_can_change(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return true;
  const bool is_sticky_folder = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
  return (status.st_uid != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_IWOTH) != 0 && !is_sticky_folder);
}

// With sudo, a file that another user can change or replace would be that user's way into the job.
std::filesystem::path trusted_recorder() {
  std::filesystem::path recorder = canonical(launch::recorder_library());
  for (auto path = recorder; path.has_relative_path(); path = path.parent_path()) {
    if (!others_can_change(path)) continue;
    fail(ErrorKind::bad_input,
         "{} can be changed by another user, so no job is made to load the recorder from there. "
         "Attach with a Warpsight that you or root installed.",
         path.string());
  }
  return recorder;
}

std::string settings_of(const AttachOptions& options, const std::filesystem::path& capture,
                        const std::string& launcher) {
  model::EnvironmentChanges values = options.record.as_environment();
  values[model::capture_variable] = capture;
  values[model::launcher_variable] = launcher;
  values[clock_variable] = shared_clock();
  values[filters_variable] = std::to_string(seccomp_filter_count());
  values[model::attach_steps_setting] = options.steps ? std::to_string(*options.steps) : "";
  values[model::attach_length_setting] =
      options.length ? std::to_string(options.length->count()) : "";
  return model::packed_settings(values);
}

FileDescriptor take_lease(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / model::lease_file;
  FileDescriptor lease(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!lease || fchmod(lease.get(), 0644) != 0 || flock(lease.get(), LOCK_EX) != 0) {
    fail(ErrorKind::io, "cannot lock {}: {}. Name a folder on a local disk with -o.", path.string(),
         errno_text(errno));
  }
  return lease;
}

/// Returns false if some still pass the test at the deadline.
template <class Test>
bool wait_while_any(const std::vector<Target>& targets, const Test& test,
                    std::chrono::milliseconds patience) {
  const auto start = std::chrono::steady_clock::now();
  while (std::ranges::any_of(targets, [&](const Target& one) { return test(one.state()); })) {
    if (std::chrono::steady_clock::now() > start + patience) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

// All are loaded first, so that their windows open together. One that fails is left out.
void start_all(std::vector<Target>& targets, const std::filesystem::path& recorder,
               const std::string& recorder_inside, const std::string& settings, const Warn& warn) {
  const auto for_each_target = [&](const auto& action) {
    for (auto target = targets.begin(); target != targets.end();) {
      try {
        action(*target);
        ++target;
      } catch (const std::exception& error) {
        if (targets.size() == 1) throw;
        warn(fmt::format("{} It is left out.", error.what()));
        target = targets.erase(target);
      }
    }
  };
  for_each_target([&](Target& target) { target.load_recorder(recorder, recorder_inside); });
  // The recorder of an `attach` that was killed needs a moment to leave.
  wait_while_any(targets, model::AttachmentStatus::is_busy, 3s);
  for_each_target([&](Target& target) {
    if (model::AttachmentStatus::is_busy(target.state()))
      fail(ErrorKind::bad_input, "Another attach is recording process {}. Wait for it.",
           target.pid());
    target.start_recording(settings);
  });
  wait_while_any(
      targets, [](State state) { return state == State::starting && interrupted == 0; },
      patience_for_cupti);
  std::erase_if(targets, [](const Target& one) { return one.state() == State::no_cuda; });
  if (targets.empty())
    fail(ErrorKind::bad_input, "The job has not started CUDA yet. Try again later.");
  for_each_target([](const Target& target) {
    if (target.state() == State::refused)
      fail(ErrorKind::bad_input, "Process {} cannot be recorded: {}", target.pid(),
           target.refusal());
    if (target.state() == State::starting && interrupted == 0)
      throw NoSafePoint(
          fmt::format("The GPU of process {} does not finish its work.", target.pid()));
  });
}

void record_targets(std::vector<Target>& targets, const AttachOptions& options,
                    const std::filesystem::path& capture, const std::string& program,
                    const Warn& warn) {
  const std::filesystem::path recorder = trusted_recorder();
  std::optional<Staging> staging;
  if (!shares_files(targets.front().pid(), {recorder, capture}))
    staging.emplace(targets.front().pid(), recorder);
  const std::filesystem::path folder = staging ? staging->capture() : capture;
  FileDescriptor lease = take_lease(folder);
  launch::Monitor monitor(folder, program, {}, options.record);
  monitor.note(model::NoteKind::attached, 0, {});
  if (!options.record.no_lines) monitor.watch_threads(options.pid);
  monitor.start_sampling([] {});
  start_all(targets, recorder, staging ? staging->recorder_inside() : recorder,
            settings_of(options, staging ? staging->capture_inside() : capture,
                        monitor.roll_call_address()),
            warn);
  const auto is_recording = [](State state) {
    return state == State::recording && interrupted == 0;
  };
  // The pauses grow, since each reading of the capture takes longer than the last.
  for (auto pause = 250ms; !wait_while_any(targets, is_recording, pause); pause += pause / 4) {
    if (options.has_enough && options.has_enough(folder)) break;
  }
  lease = {};
  if (!wait_while_any(targets, model::AttachmentStatus::is_busy, patience_for_cupti))
    warn("The recorder will leave the job once its GPU has finished what it is running.");
  monitor.finish(std::nullopt);
  if (monitor.nvml_is_stuck()) launch::skip_exit_handlers();
  unlink((folder / model::lease_file).c_str());
  if (staging) staging->fetch(capture);
}

}  // namespace

std::filesystem::path record_window(const AttachOptions& options, const Warn& warn) {
  catch_interrupts();
  const std::vector<std::uint32_t> pids = cuda_processes(options.pid);
  for (const std::uint32_t pid : pids) {
    auto capture = open_window_of_run(pid, options, [] { return interrupted != 0; });
    if (!capture) continue;
    if (!options.capture.empty()) warn("-o is ignored, since the job has a capture already.");
    return *std::move(capture);
  }
  std::vector<Target> targets(pids.begin(), pids.end());
  const std::string program(trim(read_small_file(fmt::format("/proc/{}/comm", pids.front()))));
  const launch::CaptureClaim claim = launch::claim_capture({options.capture, program});
  try {
    record_targets(targets, options, absolute(claim.folder), program, warn);
  } catch (const std::exception&) {
    claim.withdraw();
    throw;
  }
  return claim.folder;
}

}  // namespace warpsight::attach
