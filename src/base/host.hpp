#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

namespace warpsight {

/// Nanoseconds since 1970 on a steady clock. It starts at the wall clock's time, and ignores that
/// clock's later steps. CUPTI is made to use it too.
std::int64_t now_ns();
/// How far the wall clock is ahead of `now_ns`. It is exactly 0 unless that clock has stepped.
std::int64_t wall_clock_lead_ns();

/// A process on this host that has `shared_clock()` in this variable has the same `now_ns` as ours.
inline constexpr const char* clock_variable = "WARPSIGHT_CLOCK";
std::string shared_clock();

/// Of the calling thread. 0 before Linux 5.9, which does not tell.
int seccomp_filter_count();
/// How many seccomp filters `run` has. Any more are the program's own.
inline constexpr const char* filters_variable = "WARPSIGHT_SECCOMP_FILTERS";
/// The same, where a process has survived perf_event_open under them, and else 0.
inline constexpr const char* probed_filters_variable = "WARPSIGHT_PROBED_FILTERS";
int probed_filter_count();
std::string host_name();
/// Its number, where it has no name.
std::string user_name(std::uint32_t uid);
std::uint64_t random_token();
std::optional<std::string> environment_value(const char* name);
/// While it lives, `environment_value` gives these, and the program's own environment stays as it
/// is.
class OverriddenEnvironment {
 public:
  explicit OverriddenEnvironment(std::map<std::string, std::string> values);
  OverriddenEnvironment(const OverriddenEnvironment&) = delete;
  OverriddenEnvironment& operator=(const OverriddenEnvironment&) = delete;
  ~OverriddenEnvironment();
};

/// Starts a thread that blocks every signal, so that it never takes one meant for the program.
std::thread start_quiet_thread(const char* name, std::function<void()> body);

}  // namespace warpsight
