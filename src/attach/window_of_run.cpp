#include "attach/window_of_run.hpp"

#include <thread>

#include "attach/staging.hpp"
#include "base/fail.hpp"
#include "base/host.hpp"
#include "capture/control.hpp"
#include "capture/process_state.hpp"
#include "model/settings.hpp"
#include "outside/access.hpp"

namespace warpsight::attach {

std::optional<std::filesystem::path> open_window_of_run(std::uint32_t pid,
                                                        const AttachOptions& options,
                                                        const std::function<bool()>& gives_up) {
  using namespace std::chrono_literals;
  auto environment = outside::environment_of(pid);
  std::filesystem::path capture = environment[model::capture_variable];
  if (capture.empty()) return std::nullopt;
  // The job names that folder, so another user must not be made to write there.
  if (!shares_files(pid, {capture})) {
    fail(ErrorKind::bad_input,
         "warpsight run records process {} into {}. Attach as its user, and from within its "
         "container if it has one.",
         pid, capture.string());
  }
  if (environment["WARPSIGHT_STANDBY"] != "1") return capture;  // It is traced all the time.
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
