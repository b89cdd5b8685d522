#include "capture/control.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"

namespace warpsight::capture {
namespace {

constexpr const char* state_file = ".state";
constexpr const char* flush_file = ".flush";
constexpr const char* refusal_file = ".unrecorded";

std::string contents_of(const std::filesystem::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 8192> text{};
  return file && read(file.get(), text.data(), text.size() - 1) > 0 ? text.data() : "";
}

bool changed(const std::filesystem::path& path, std::string& last) {
  std::string now = contents_of(path);
  return !now.empty() && std::exchange(last, now) != now;
}

}  // namespace

// The random part makes a repeated request a new one: the program may have undone the last.
void send_request(const std::filesystem::path& capture, Request request) {
  OutputFile file(capture / (request == Request::flush ? flush_file : state_file), true);
  file.write(fmt::format("{} {:x}\n", request == Request::pause ? "pause" : "go", random_token()));
  file.commit();
}

void start_paused(const std::filesystem::path& capture) {
  if (!exists(capture / state_file)) send_request(capture, Request::pause);
}

void post_refusal(const std::filesystem::path& capture, std::string_view reason) {
  OutputFile file(capture / refusal_file, true);
  file.write(reason);
  file.commit();
}

std::string posted_refusal(const std::filesystem::path& capture) {
  return contents_of(capture / refusal_file);
}

ControlReader::ControlReader(std::filesystem::path capture)
    : capture_(std::move(capture)), last_flush_(contents_of(capture_ / flush_file)) {}

std::optional<Request> ControlReader::poll() {
  if (changed(capture_ / state_file, last_state_)) {
    return last_state_.starts_with("pause") ? Request::pause : Request::resume;
  }
  if (changed(capture_ / flush_file, last_flush_)) return Request::flush;
  return std::nullopt;
}

}  // namespace warpsight::capture
