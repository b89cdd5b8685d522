#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <thread>

namespace warpsight {

/// CLOCK_REALTIME, which is also CUPTI's clock.
inline std::int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::string host_name();
std::uint64_t random_token();
std::optional<std::string> environment_value(const char* name);

/// Starts a thread that blocks every signal, so that it never takes one meant for the program.
std::thread start_quiet_thread(const char* name, std::function<void()> body);

}  // namespace warpsight
