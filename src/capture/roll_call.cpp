#include "capture/roll_call.hpp"

#include <fmt/format.h>
#include <sys/shm.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "model/settings.hpp"

namespace warpsight::capture {

struct RollPage {
  std::uint64_t launcher_token;
  std::array<std::atomic<bool>, 248> problems;  // By errno.
  /// 0 where free. `run` empties them five times a second.
  std::array<std::atomic<std::uint64_t>, 2016> tokens;
};

namespace {

struct RollAddress {
  std::uint64_t launcher_token = 0;
  int page_id = -1;
};

RollAddress own_roll_address() {
  RollAddress address;
  const char* value = std::getenv(model::launcher_variable);
  const std::string_view text = value != nullptr ? value : "";
  const char* end = text.end();
  const char* colon = std::from_chars(text.begin(), end, address.launcher_token, 16).ptr;
  if (colon != end) std::from_chars(colon + 1, end, address.page_id);
  return address;
}

RollPage* attach_page(int id) {
  void* page = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(page) == -1 ? nullptr : static_cast<RollPage*>(page);
}

// On another host or in a container, the same id can be someone else's memory.
template <class Change>
void change_own_page(const Change& change) {
  const RollAddress address = own_roll_address();
  shmid_ds status{};
  if (shmctl(address.page_id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(RollPage))
    return;
  RollPage* page = attach_page(address.page_id);
  if (page == nullptr) return;
  if (page->launcher_token == address.launcher_token) change(*page);
  shmdt(page);
}

}  // namespace

std::string identity_of(std::uint64_t token) { return fmt::format("{:016x}", token); }

RollCall::RollCall(std::uint64_t launcher_token) {
  const int id = shmget(IPC_PRIVATE, sizeof(RollPage), 0666);
  page_ = attach_page(id);
  shmctl(id, IPC_RMID, nullptr);  // Linux lets others attach it for as long as we have it.
  if (page_ != nullptr) page_->launcher_token = launcher_token;
  address_ = fmt::format("{}:{}", identity_of(launcher_token), id);
}

RollCall::~RollCall() {
  if (page_ != nullptr) shmdt(page_);
}

RollCall::Answers RollCall::take() {
  Answers answers;
  if (page_ == nullptr) return answers;
  for (auto& slot : page_->tokens) {
    if (slot != 0) answers.tokens.push_back(slot.exchange(0));
  }
  for (std::size_t problem = 0; problem < page_->problems.size(); ++problem) {
    if (page_->problems[problem].exchange(false))
      answers.problems.push_back(static_cast<int>(problem));
  }
  return answers;
}

void answer_present(std::uint64_t token) noexcept {
  change_own_page([token](RollPage& page) {
    for (auto& slot : page.tokens) {
      if (std::uint64_t unused = 0; slot.compare_exchange_strong(unused, token)) return;
    }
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
