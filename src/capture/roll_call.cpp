#include "capture/roll_call.hpp"

#include <fmt/format.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/host.hpp"
#include "model/settings.hpp"

namespace warpsight::capture {

struct RollPage {
  std::uint64_t launcher_token;
  std::array<std::atomic<bool>, 248> problems;  // By errno.
  /// 0 where free. `run` empties them five times a second.
  std::array<std::atomic<std::uint64_t>, 2016> tokens;
  std::array<std::atomic<std::uint32_t>, 2016> pids;
  ino_t pid_namespace;
};

namespace {

struct RollAddress {
  std::uint64_t launcher_token = 0;
  int page_id = -1;
};

RollAddress own_roll_address() {
  RollAddress address;
  const std::string value = environment_value(model::launcher_variable).value_or("");
  const std::string_view text = value;
  const char* end = text.end();
  const char* colon = std::from_chars(text.begin(), end, address.launcher_token, 16).ptr;
  if (colon != end) std::from_chars(colon + 1, end, address.page_id);
  return address;
}

ino_t own_pid_namespace() {
  struct stat status{};
  stat("/proc/self/ns/pid", &status);
  return status.st_ino;
}

template <class Number, std::size_t Count>
void put_in_free_slot(std::array<std::atomic<Number>, Count>& slots, Number number) {
  for (auto& slot : slots) {
    if (Number unused = 0; slot.compare_exchange_strong(unused, number)) return;
  }
}

template <class Number, std::size_t Count>
std::vector<Number> empty_slots(std::array<std::atomic<Number>, Count>& slots) {
  std::vector<Number> numbers;
  for (auto& slot : slots) {
    if (slot != 0) numbers.push_back(slot.exchange(0));
  }
  return numbers;
}

RollPage* attach_page(int id) {
  void* page = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(page) == -1 ? nullptr : static_cast<RollPage*>(page);
}

// On another host or in a container, the same id can be someone else's memory.
template <class Change>
void change_own_page(const Change& change) try {
  const RollAddress address = own_roll_address();
  shmid_ds status{};
  if (shmctl(address.page_id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(RollPage))
    return;
  RollPage* page = attach_page(address.page_id);
  if (page == nullptr) return;
  if (page->launcher_token == address.launcher_token) change(*page);
  shmdt(page);
} catch (const std::bad_alloc&) {  // It is ignored, and the answer is not given.
}

}  // namespace

std::string identity_of(std::uint64_t token) { return fmt::format("{:016x}", token); }

RollCall::RollCall(std::uint64_t launcher_token) {
  const int id = shmget(IPC_PRIVATE, sizeof(RollPage), 0666);
  page_ = attach_page(id);
  shmctl(id, IPC_RMID, nullptr);  // Linux lets others attach it for as long as we have it.
  if (page_ != nullptr) {
    page_->launcher_token = launcher_token;
    page_->pid_namespace = own_pid_namespace();
  }
  address_ = fmt::format("{}:{}", identity_of(launcher_token), id);
}

RollCall::~RollCall() {
  if (page_ != nullptr) shmdt(page_);
}

RollCall::Answers RollCall::take() {
  Answers answers;
  if (page_ == nullptr) return answers;
  answers.tokens = empty_slots(page_->tokens);
  answers.pids = empty_slots(page_->pids);
  for (std::size_t problem = 0; problem < page_->problems.size(); ++problem) {
    if (page_->problems[problem].exchange(false))
      answers.problems.push_back(static_cast<int>(problem));
  }
  return answers;
}

void answer_present(std::uint64_t token) noexcept {
  change_own_page([token](RollPage& page) {
    put_in_free_slot(page.tokens, token);
    if (page.pid_namespace == own_pid_namespace())
      put_in_free_slot(page.pids, static_cast<std::uint32_t>(getpid()));
  });
}

void answer_unwritten(int problem) noexcept {
  change_own_page([problem](RollPage& page) {
    page.problems[static_cast<std::size_t>(problem) % page.problems.size()] = true;
  });
}

std::string own_launcher() {
  const std::uint64_t token = own_roll_address().launcher_token;
  return token != 0 ? identity_of(token) : "";
}

}  // namespace warpsight::capture
