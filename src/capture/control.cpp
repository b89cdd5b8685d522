#include "capture/control.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "capture/ownership.hpp"
#include "capture/roll_call.hpp"

namespace warpsight::capture {
namespace {

constexpr const char* state_file = ".state";
constexpr const char* flush_file = ".flush";
constexpr const char* served_file = ".served";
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

// After the word and the random part, a window has its steps, its length and its start. 0 is none.
Request request_in(std::string_view state) {
  const std::vector<std::string_view> words = split(trim(state), ' ');
  if (state.starts_with("pause")) return {Request::Kind::pause};
  if (!state.starts_with("window") || words.size() < 5) return {Request::Kind::resume};
  const auto number_at = [&](std::size_t index) {
    const auto number = parse_integer<std::int64_t>(words[index]);
    return number > 0 ? number : std::nullopt;
  };
  return {Request::Kind::window, {number_at(2), number_at(3), number_at(4).value_or(0)}};
}

}  // namespace

// The random part makes a repeated request a new one: the program may have undone the last.
void send_request(const std::filesystem::path& capture, const Request& request) {
  using enum Request::Kind;
  OutputFile file(capture / (request.kind == flush ? flush_file : state_file), true);
  const auto& [steps, length, not_before] = request.window;
  file.write(
      request.kind == window
          ? fmt::format("window {:x} {} {} {}\n", random_token(), steps.value_or(0),
                        length.value_or(0), not_before)
          : fmt::format("{} {:x}\n", request.kind == pause ? "pause" : "go", random_token()));
  file.commit();
}

void start_paused(const std::filesystem::path& capture) {
  if (!exists(capture / state_file)) send_request(capture, {Request::Kind::pause});
}

void post_refusal(const std::filesystem::path& capture, std::string_view reason) {
  if (belongs_to_another(capture, own_launcher())) return;
  OutputFile file(capture / refusal_file, true);
  file.write(reason);
  file.commit();
}

std::string posted_refusal(const std::filesystem::path& capture) {
  return contents_of(capture / refusal_file);
}

void post_served_request(const std::filesystem::path& capture) {
  if (belongs_to_another(capture, own_launcher())) return;
  OutputFile file(capture / served_file, true);
  file.write(identity_of(random_token()));
  file.commit();
}

std::string served_request(const std::filesystem::path& capture) {
  return contents_of(capture / served_file);
}

ControlReader::ControlReader(std::filesystem::path capture)
    : capture_(std::move(capture)),
      launcher_(own_launcher()),
      last_flush_(contents_of(capture_ / flush_file)) {}

std::optional<Request> ControlReader::poll() {
  std::optional<Request> request;
  if (changed(capture_ / state_file, last_state_)) {
    request = request_in(last_state_);
  } else if (changed(capture_ / flush_file, last_flush_)) {
    request = Request{Request::Kind::flush};
  }
  return request && !belongs_to_another(capture_, launcher_) ? request : std::nullopt;
}

}  // namespace warpsight::capture
