#include "attach/window_of_run.hpp"

#include <thread>

#include "attach/staging.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "capture/control.hpp"
#include "capture/process_state.hpp"
#include "launch/node_folder.hpp"
#include "model/settings.hpp"
#include "outside/access.hpp"

namespace warpsight::attach {
namespace {

// A node's job is not told its capture in its environment, but one of its threads has it open.
std::filesystem::path capture_written_by(std::uint32_t pid) {
  for (const auto& descriptor : glob_paths(fmt::format("/proc/{}/task/*/fd/*", pid))) {
    std::error_code ignored;
    const std::filesystem::path file = std::filesystem::read_symlink(descriptor, ignored);
    if (file.extension() == ".wsseg" && exists(file.parent_path() / launch::node_mark, ignored))
      return file.parent_path();
  }
  return {};
}

}  // namespace

std::optional<std::filesystem::path> open_window_of_run(std::uint32_t pid,
                                                        const AttachOptions& options,
                                                        const std::function<bool()>& gives_up) {
  using namespace std::chrono_literals;
  auto environment = outside::environment_of(pid);
  std::filesystem::path capture = environment[model::capture_variable];
  const bool is_of_node = capture.empty() && environment.contains(model::node_variable);
  if (is_of_node) capture = capture_written_by(pid);
  if (capture.empty()) return std::nullopt;
  // The job names that folder, so another user must not be made to write there.
  if (!shares_files(pid, {capture})) {
    fail(ErrorKind::bad_input,
         "warpsight run records process {} into {}. Attach as its user, and from within its "
         "container if it has one.",
         pid, capture.string());
  }
  const bool is_always_traced = !is_of_node && environment["WARPSIGHT_STANDBY"] != "1";
  if (is_always_traced) return capture;
  const std::string before = capture::served_request(capture);
  const auto length = options.length ? std::optional(options.length->count()) : std::nullopt;
  capture::send_request(capture, {capture::Request::Kind::window,
                                  {options.steps, length, now_ns() + capture::window_notice}});
  while (capture::served_request(capture) == before && !gives_up() &&
         capture::state_of_process(pid) == capture::ProcessState::running)
    std::this_thread::sleep_for(10ms);
  if (gives_up()) capture::send_request(capture, {capture::Request::Kind::pause});
  return capture;
}

}  // namespace warpsight::attach
