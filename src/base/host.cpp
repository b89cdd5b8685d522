#include "base/host.hpp"

#include <pthread.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/text.hpp"
#include "base/timespec.hpp"

namespace warpsight {
namespace {

// Other threads may be reading an earlier table, so none is ever freed.
constinit std::atomic<const std::map<std::string, std::string>*> overrides = nullptr;

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// The narrowest of a few tries, since a thread can be preempted between two readings.
std::int64_t wall_clock_offset() {
  std::int64_t narrowest = INT64_MAX;
  std::int64_t offset = 0;
  for (int tries = 0; tries < 3; ++tries) {
    const std::int64_t before = read_clock(CLOCK_MONOTONIC);
    const std::int64_t wall = read_clock(CLOCK_REALTIME);
    const std::int64_t width = read_clock(CLOCK_MONOTONIC) - before;
    if (width >= narrowest) continue;
    narrowest = width;
    offset = wall - before - width / 2;
  }
  return offset;
}

// CLOCK_MONOTONIC counts from the boot, so an offset from another boot or host means nothing.
std::string boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id + '@' + host_name() + '=';
}

std::int64_t first_offset() {
  const std::string inherited = environment_value(clock_variable).value_or("");
  if (inherited.empty()) return wall_clock_offset();
  const std::string boot = boot_id();
  const std::string offset = inherited.starts_with(boot) ? inherited.substr(boot.size()) : "";
  return parse_integer<std::int64_t>(offset).value_or(wall_clock_offset());
}

// A local static would have a lock, which a forked child could find held.
std::int64_t steady_offset() {
  static constinit std::atomic<std::int64_t> offset = INT64_MIN;
  std::int64_t known = offset.load(std::memory_order_relaxed);
  if (known != INT64_MIN) return known;
  offset.compare_exchange_strong(known, first_offset());
  return offset;
}

}  // namespace

std::int64_t now_ns() { return steady_offset() + read_clock(CLOCK_MONOTONIC); }

std::int64_t wall_clock_lead_ns() {
  constexpr std::int64_t reading_error = 50'000;
  const std::int64_t lead = wall_clock_offset() - steady_offset();
  return std::abs(lead) < reading_error ? 0 : lead;
}

std::string shared_clock() { return boot_id() + std::to_string(steady_offset()); }

int seccomp_filter_count() {
  std::ifstream status("/proc/thread-self/status");
  int count = 0;
  for (std::string word; status >> word;) {
    if (word == "Seccomp_filters:") status >> count;
  }
  return count;
}

int probed_filter_count() {
  const int count = seccomp_filter_count();
  const pid_t child = count > 0 ? fork() : -1;
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);  // If it is killed, it leaves no core file.
    syscall(SYS_perf_event_open, nullptr, 0, -1, -1, 0);
    _exit(0);
  }
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  return status == 0 ? count : 0;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string user_name(std::uint32_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(uid, &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

std::uint64_t random_token() {
  std::uint64_t token = 0;
  if (getrandom(&token, sizeof token, GRND_NONBLOCK) == sizeof token) return token;
  return static_cast<std::uint64_t>(now_ns()) ^ (static_cast<std::uint64_t>(getpid()) << 40U);
}

std::optional<std::string> environment_value(const char* name) {
  const auto* table = overrides.load();
  const char* value =
      table != nullptr && table->contains(name) ? table->at(name).c_str() : std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

// The table is never freed, since another thread may be reading it.
OverriddenEnvironment::OverriddenEnvironment(std::map<std::string, std::string> values) {
  overrides = new std::map(std::move(values));
}

OverriddenEnvironment::~OverriddenEnvironment() { overrides = nullptr; }

std::thread start_quiet_thread(const char* name, std::function<void()> body) {
  const AllSignalsBlocked blocked;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

}  // namespace warpsight
