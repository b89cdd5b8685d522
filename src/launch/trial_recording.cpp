#include "launch/trial_recording.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "capture/capture_reader.hpp"
#include "driver/empty_kernel.hpp"
#include "launch/recorder_library.hpp"
#include "model/record_options.hpp"
#include "model/settings.hpp"

namespace warpsight::launch {
namespace {

// Starting CUDA can take tens of seconds on a host with many idle GPUs.
constexpr std::chrono::seconds trial_patience{60};
constexpr const char* other_cupti_remedy =
    "Set WARPSIGHT_CUPTI to a CUPTI of the driver's own CUDA version.";

class TrialFolder {
 public:
  TrialFolder() {
    const char* parent = std::getenv("TMPDIR");
    path_ = fmt::format("{}/warpsight-XXXXXX", parent != nullptr ? parent : "/tmp");
    if (mkdtemp(path_.data()) == nullptr) {
      fail(ErrorKind::unavailable,
           "cannot make a folder for a trial recording: {}. Set TMPDIR to a writable folder.",
           std::strerror(errno));
    }
  }
  TrialFolder(const TrialFolder&) = delete;
  ~TrialFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class TrialEvents : public model::Sink {
 public:
  void begin_process(model::ProcessId, const model::Process&) override {}
  void consume(model::ProcessId, const model::Batch& batch) override {
    timed_kernels += std::count_if(batch.kernels.begin(), batch.kernels.end(),
                                   [](auto& kernel) { return kernel.duration != model::no_value; });
    for (const model::Note& note : batch.notes) {
      if (note.kind == model::NoteKind::not_recorded) refusal = dictionary.text(note.text);
      if (note.kind == model::NoteKind::gap &&
          note.value == static_cast<std::int64_t>(model::GapKind::unwatched_calls)) {
        unwatched = dictionary.text(note.text);
      }
    }
  }
  void end_process(model::ProcessId, const model::ProcessEnd&) override {}
  void gap(const model::Gap&) override {}

  model::Dictionary dictionary;
  std::int64_t timed_kernels = 0;
  std::string refusal;
  std::string unwatched;
};

// Returns the status to exit with: 0, or 1 once it has written what went wrong to `complaint`.
int run_trial(const std::string& recorder, const std::string& capture,
              const FileDescriptor& complaint) try {
  for (const auto& [name, value] : model::RecordOptions{}.as_environment()) unsetenv(name.c_str());
  setenv(model::cuda_injection_variable, recorder.c_str(), 1);
  setenv(model::capture_variable, capture.c_str(), 1);
  driver::run_empty_kernel();
  return 0;
} catch (const std::exception& error) {
  std::ignore = write_all(complaint.get(), error.what());
  return 1;
}

// A killed child is not waited for, since one that is stuck in the driver may never end.
int wait_for_trial(pid_t child) {
  const auto deadline = std::chrono::steady_clock::now() + trial_patience;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      fail(ErrorKind::unavailable,
           "a trial kernel did not finish in {} s. Check the GPU with `warpsight devices`.",
           trial_patience.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return status;
}

void run_trial_in_child(const std::string& capture) {
  const std::string recorder = recorder_library();
  std::array<int, 2> ends{-1, -1};
  const bool piped = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0;
  const FileDescriptor complaint_in(ends[0]);
  const FileDescriptor complaint_out(ends[1]);
  std::ignore = std::fflush(nullptr);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the status would be lost.
  const pid_t child = piped ? fork() : -1;
  if (child < 0) {
    fail(ErrorKind::unavailable, "cannot start a trial recording: {}. Check `ulimit -a`.",
         std::strerror(errno));
  }
  // With exit handlers, since the recorder finishes in one.
  if (child == 0) std::exit(run_trial(recorder, capture, complaint_out));
  const int status = wait_for_trial(child);
  if (WIFSIGNALED(status)) {
    fail(ErrorKind::unavailable, "a trial recording ended with signal {}. {}", WTERMSIG(status),
         other_cupti_remedy);
  }
  std::array<char, 1024> complaint{};
  if (read(complaint_in.get(), complaint.data(), complaint.size() - 1) > 0)
    fail(ErrorKind::unavailable, "{}", complaint.data());
}

}  // namespace

void record_trial_kernel() {
  const TrialFolder capture;
  run_trial_in_child(capture.path());
  capture::CaptureReader reader;
  if (!reader.add(capture.path())) {
    fail(ErrorKind::unavailable,
         "a trial kernel ran, but the recorder wrote nothing. Check that TMPDIR has room, and that "
         "`ldd` finds all that the recorder needs.");
  }
  TrialEvents events;
  model::ReadContext context{events.dictionary};
  reader.read(context, events);
  if (!events.refusal.empty()) fail(ErrorKind::unavailable, "{}", events.refusal);
  if (events.timed_kernels != 1) {
    fail(ErrorKind::unavailable, "a trial kernel ran, but CUPTI did not record it. {}",
         other_cupti_remedy);
  }
  if (!events.unwatched.empty()) {
    fail(ErrorKind::unavailable, "kernels are recorded, but CUPTI will not report {}. {}",
         events.unwatched, other_cupti_remedy);
  }
}

}  // namespace warpsight::launch
