// How a running recording is paused, resumed or flushed: through a small file in its capture, which
// reaches every process on every host that shares the folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpsight::capture {

/// How long before a window the recorders are told, so that all ranks open it at the same step.
inline constexpr std::int64_t window_notice = 400'000'000;

/// It closes at the first of its limits.
struct WindowRequest {
  std::optional<std::uint64_t> steps;
  std::optional<std::int64_t> length;
  std::int64_t not_before = 0;
};

struct Request {
  enum class Kind : std::uint8_t { pause, resume, flush, window };
  Kind kind{};
  WindowRequest window;
};

/// Throws Error where the capture cannot be written to.
void send_request(const std::filesystem::path& capture, const Request& request);

/// Asks for a pause, unless another run of the job, or its user, has asked for something already.
void start_paused(const std::filesystem::path& capture);

/// The other way: tells `run` at once why a process goes unrecorded. Throws Error if it cannot.
void post_refusal(const std::filesystem::path& capture, std::string_view reason);
/// Empty while none was posted.
std::string posted_refusal(const std::filesystem::path& capture);

/// A recorder says so once the window that it was asked for is over and written, or was refused.
/// The text is new each time. Posting throws Error if it cannot.
void post_served_request(const std::filesystem::path& capture);
std::string served_request(const std::filesystem::path& capture);

class ControlReader {
 public:
  /// A flush that was asked for earlier is not for this reader. A pause is.
  explicit ControlReader(std::filesystem::path capture);

  /// A request that it has not given before.
  std::optional<Request> poll();

 private:
  std::filesystem::path capture_;
  std::string launcher_;
  std::string last_state_;
  std::string last_flush_;
};

}  // namespace warpsight::capture
