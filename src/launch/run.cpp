#include "launch/run.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/null_terminated.hpp"
#include "base/text.hpp"
#include "capture/control.hpp"
#include "driver/cuda.hpp"
#include "hooks/hooks.hpp"
#include "launch/capture_claim.hpp"
#include "launch/job_labels.hpp"
#include "launch/monitor.hpp"
#include "launch/recorder_library.hpp"
#include "model/settings.hpp"

namespace warpsight::launch {
namespace {

namespace fs = std::filesystem;

void append_to(const std::string& variable, const std::string& entry,
               model::EnvironmentChanges& changes) {
  const auto before = environment_value(variable.c_str());
  changes[variable] = before ? *before + ":" + entry : entry;
}

// Ours comes last, so that the user's own libraries stay in front.
void preload_hooks(const fs::path& folder, model::EnvironmentChanges& changes) {
  if (!exists(folder / hooks::file_name)) {
    fail(ErrorKind::unavailable, "{} is missing from {}. Keep Warpsight's bin/ and lib/ together.",
         hooks::file_name, folder.string());
  }
  // LD_PRELOAD takes a space for the end of a path.
  const bool has_space = folder.string().find(' ') != std::string::npos;
  if (has_space) append_to("LD_LIBRARY_PATH", folder, changes);
  // A node's own copy may be of another release.
  std::string preloaded = environment_value("LD_PRELOAD").value_or("");
  std::ranges::replace(preloaded, ' ', ':');
  std::vector<std::string> libraries;
  for (const std::string_view library : split(preloaded, ':')) {
    if (!library.empty() && !library.ends_with(hooks::file_name)) libraries.emplace_back(library);
  }
  libraries.push_back(has_space ? fs::path(hooks::file_name) : folder / hooks::file_name);
  changes["LD_PRELOAD"] = join(libraries, ":");
  // AddressSanitizer would otherwise end a program that has any library loaded before it.
  append_to("ASAN_OPTIONS", "verify_asan_link_order=0", changes);
}

// Throws Error where injecting the recorder is impossible or would displace another tool.
model::EnvironmentChanges recording_environment(const RunOptions& options,
                                                const fs::path& capture) {
  // The sampler needs neither of the variables for injection, so it can run beside their owner.
  const bool yields_injection = options.record.sample && has_other_profiler();
  if (!yields_injection) refuse_other_profiler(false);
  const fs::path recorder = recorder_library();
  model::EnvironmentChanges changes = recorder_settings(options.record, capture);
  for (const char* variable : {model::cuda_injection_variable, model::nvtx_injection_variable}) {
    if (!yields_injection || !environment_value(variable)) changes[variable] = recorder.string();
  }
  preload_hooks(recorder.parent_path(), changes);
  return changes;
}

[[noreturn]] void refuse_program(const std::string& program, std::error_code problem) {
  if (problem == std::errc::no_such_file_or_directory) {
    throw CannotStart(127, fmt::format("{}: no such program. Check its name and PATH; for one in "
                                       "this folder, write ./ before it.",
                                       program));
  }
  throw CannotStart(126, fmt::format("cannot run {}: {}. Check that it is an executable file.",
                                     program, problem.message()));
}

Child start_program(const RunOptions& options, const model::EnvironmentChanges& environment) {
  try {
    return {options.command, environment};
  } catch (const std::system_error& error) {
    refuse_program(options.command.front(), error.code());
  }
}

// The program takes our place, so there is nothing to relay.
[[noreturn]] void run_unrecorded(const RunOptions& options) {
  const std::vector<char*> words = null_terminated(options.command);
  execvp(words.front(), words.data());
  refuse_program(options.command.front(), {errno, std::generic_category()});
}

}  // namespace

model::EnvironmentChanges recorder_settings(const model::RecordOptions& options,
                                            const fs::path& capture) {
  model::EnvironmentChanges changes = options.as_environment();
  changes[model::capture_variable] = fs::absolute(capture).string();
  changes[probed_filters_variable] = std::to_string(probed_filter_count());
  changes[filters_variable] = std::to_string(seccomp_filter_count());
  changes[clock_variable] = shared_clock();
  return changes;
}

void skip_exit_handlers() {
  on_exit(
      [](int status, void*) {
        std::ignore = std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
}

RunResult run(const RunOptions& options, const std::function<void(const std::string&)>& warn) {
  const std::string program = fs::path(options.command.front()).filename();
  JobPlace place = job_place();
  const bool shared = options.job_id || place.world_size > 1U;
  if (options.job_id) place.job_id = *options.job_id;
  const CaptureWish wish{options.capture, program, place, shared, options.group_readable};
  // At a terminal, a refusal costs a moment. In a queue, it costs the job its turn.
  const bool must_run = options.record.sample || options.group_readable || is_scheduled_job();
  CaptureClaim claim;
  const fs::path& capture = claim.folder;
  std::optional<MarkedFolder> marked;
  std::optional<Monitor> monitor;
  std::optional<Child> child;
  bool is_recorded = false;
  try {
    claim = must_run ? claim_free_capture(wish) : claim_capture(wish);
    if (!wish.folder.empty() && capture / "" != wish.folder / "" && place.rank.value_or(0) == 0)
      warn(fmt::format("{} is taken, so this job is recorded into {}.", wish.folder.string(),
                       capture.string()));
    monitor.emplace(capture, program, place, options.record);
    monitor->label(job_labels(options.command));
    marked.emplace(capture, capture::launcher_in(monitor->roll_call_address()));
    if (options.paused) capture::start_paused(capture);
    model::EnvironmentChanges environment;
    try {
      environment = recording_environment(options, capture);
      environment[model::launcher_variable] = monitor->roll_call_address();
      driver::Cuda::get();
      is_recorded = true;
    } catch (const Error& error) {
      warn(fmt::format("{} The program runs unrecorded.", error.what()));
      monitor->note(model::NoteKind::not_recorded, 0, error.what());
    }
    child.emplace(start_program(options, environment));
  } catch (const std::exception& error) {
    if (monitor) monitor->discard();
    if (marked) marked->unmark();
    if (!capture.empty()) claim.withdraw();
    if (!must_run || dynamic_cast<const CannotStart*>(&error) != nullptr) throw;
    warn(fmt::format("{} The program runs unrecorded.", error.what()));
    run_unrecorded(options);
  }
  // From here on, a full disk or a closed pipe must not take the exit status from the program.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  if (is_recorded && !options.record.no_lines)
    monitor->watch_threads(static_cast<std::uint32_t>(child->pid()));
  // A long job must not have to end before its user learns that nothing is being recorded.
  const bool first_rank = place.rank.value_or(0) == 0;
  monitor->start_sampling([&marked, &warn, silent = !first_rank]() mutable {
    const auto folder = silent ? std::nullopt : marked->find();
    const std::string reason = folder ? capture::posted_refusal(*folder) : "";
    if (reason.empty()) return;
    silent = true;
    warn("a process runs unrecorded: " + reason);
  });
  const Ending ending = child->wait();
  child->stop_forwarding();
  monitor->finish(ending);
  if (monitor->nvml_is_stuck()) skip_exit_handlers();
  const std::optional<fs::path> found = marked->find();
  if (!found)
    warn(fmt::format("{} was deleted or taken away while the program ran.", capture.string()));
  return {found, ending, claim.shared, first_rank};
}

}  // namespace warpsight::launch
