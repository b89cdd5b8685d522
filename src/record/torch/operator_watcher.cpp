#include "record/torch/operator_watcher.hpp"

#include <algorithm>

namespace warpsight::record {
namespace {

// Past this, calls with new shapes keep only their names.
constexpr std::size_t most_texts = 32 << 10;
// A thread that runs this many operators while nothing is launched works for the CPU.
constexpr std::uint64_t idle_operators = 64 << 10;

std::atomic<OperatorWatcher*> operator_watcher = nullptr;

}  // namespace

// It holds copies, since PyTorch may end a call on another thread, and then it is left here.
struct OperatorWatcher::Thread {
  struct Open {
    const void* call;
    std::uint64_t spell;
    std::uint64_t launched_at;  // One more than its latest launch's place in the trail, or 0.
    std::size_t name_size;
    std::array<char, 128> name;
    std::size_t number_count;
    std::array<std::int64_t, 64> numbers;
  };

  std::array<Open, 24> open;
  std::size_t depth;
  std::size_t too_deep;
  std::uint64_t operators;
  std::uint64_t launches_then;
  LaunchTrail trail;
};

OperatorWatcher::Thread& OperatorWatcher::thread() {
  thread_local Thread own{};
  return own;
}

std::unique_ptr<ObserverContext> OperatorWatcher::on_operator(const void* call) {
  OperatorWatcher* watcher = operator_watcher;
  try {
    if (watcher != nullptr) watcher->enter(thread(), call);
  } catch (const std::exception&) {  // It is ignored, and the shapes stay unknown.
  }
  return nullptr;
}

void OperatorWatcher::enter(Thread& own, const void* call) {
  if (++own.operators % idle_operators == 0) rest_if_nothing_launches(own);
  const std::string_view name = torch_->annotation_name.call(call);
  if (torch_->annotation_is_async.call(call) || model::only_dispatches(name)) return;
  const std::uint64_t spell = spell_.load(std::memory_order_relaxed);
  if (own.depth > 0 && own.open[own.depth - 1].spell != spell) own.depth = own.too_deep = 0;
  if (own.depth == own.open.size()) {
    ++own.too_deep;
    return;
  }
  Thread::Open& open = own.open[own.depth++];
  open.call = call;
  open.spell = spell;
  open.launched_at = 0;
  open.name_size = name.copy(open.name.data(), open.name.size());
  open.number_count = 0;
  open.number_count = inputs_->read(call, name, open.numbers);
}

void OperatorWatcher::on_operator_end(const void* call, ObserverContext*) {
  Thread& own = thread();
  for (std::size_t depth = own.depth; depth > 0; --depth) {
    if (own.open[depth - 1].call != call) continue;
    own.depth = depth - 1;
    own.too_deep = 0;
    return;
  }
  if (own.too_deep > 0) --own.too_deep;
}

void OperatorWatcher::rest_if_nothing_launches(Thread& own) {
  {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t launches = memory_.launches();
    // A model is often built on the CPU first, and its first launches must not be missed.
    const bool patient = launches == 0 && own.operators < 16 * idle_operators;
    if (std::exchange(own.launches_then, launches) == launches && !patient) memory_.rest();
  }
  switch_following();
}

void OperatorWatcher::switch_following() {
  const std::scoped_lock switching(switch_mutex_);
  std::unique_lock lock(mutex_);
  const bool wanted = memory_.wants_to_follow() && operator_watcher == this && !journal_->paused();
  lock.unlock();
  if (wanted == (spell_ % 2 == 1)) return;
  // While the count is odd, no operator may go unseen.
  if (wanted) {
    callback_ = torch_->add_callback.call({.start = on_operator,
                                           .end = on_operator_end,
                                           .scopes = AnnotationCallbacks::operator_scope,
                                           .needs_inputs = true});
  }
  ++spell_;
  if (!wanted) torch_->remove_callback.call(callback_);
}

void OperatorWatcher::start(const TorchLibrary& torch) {
  if (operator_watcher == this) return;
  if (const std::scoped_lock switching(switch_mutex_); torch_ == nullptr) {
    torch_ = &torch;
    inputs_.emplace(torch);
  }
  noted_error_ = false;
  operator_watcher = this;
  switch_following();
}

void OperatorWatcher::mute() { operator_watcher = nullptr; }

void OperatorWatcher::stop() {
  mute();
  switch_following();
}

// It needs the lock to be held.
std::optional<OperatorOfLaunch> OperatorWatcher::innermost(Thread& own) {
  if (own.depth == 0 || own.too_deep > 0) return std::nullopt;
  Thread::Open& open = own.open[own.depth - 1];
  if (open.spell != spell_ || open.spell % 2 == 0) return std::nullopt;
  const std::string_view name(open.name.data(), open.name_size);
  const auto numbers = std::span(open.numbers).first(open.number_count);
  std::uint64_t hash = std::hash<std::string_view>()(name);
  for (const std::int64_t number : numbers) hash = model::NodeHash::of(hash, number);
  std::pair<model::NameId, model::NameId> texts;
  if (const auto known = texts_.find(hash); known != texts_.end()) {
    texts = known->second;
  } else {
    model::Dictionary& dictionary = journal_->dictionary();
    const std::string bare = to_text(OperatorInputs::call_of(name, {}));
    texts.first = texts.second =
        texts_.size() < most_texts ? dictionary.intern(bare) : dictionary.find(bare);
    if (texts_.size() < most_texts) {
      texts.second = dictionary.intern(to_text(OperatorInputs::call_of(name, numbers)));
      texts_[hash] = texts;
    }
  }
  const std::uint64_t before = std::exchange(open.launched_at, own.trail.count + 1);
  return OperatorOfLaunch{texts.first, texts.second, before == 0 ? 0 : open.launched_at - before};
}

void OperatorWatcher::describe_launch(model::NameId kernel, std::uint64_t shape,
                                      model::Site& site) {
  if (operator_watcher != this) return;
  Thread& own = thread();
  const LaunchLook look{model::NodeHash::of(site.stack, site.backward, kernel), shape};
  std::unique_lock lock(mutex_);
  const std::optional<OperatorOfLaunch> seen = innermost(own);
  if (seen) memory_.learn(own.trail, look, *seen);
  const OperatorOfLaunch result = seen ? *seen : memory_.recall(own.trail, look);
  const bool wanted = memory_.wants_to_follow();
  const bool erred = memory_.has_erred();
  lock.unlock();
  site.operation = result.call;
  site.begins_operation = result.call != model::NameId::none && result.back == 0;
  site.operation_inferred = result.call != model::NameId::none && !seen;
  if (wanted != (spell_ % 2 == 1)) switch_following();
  if (erred && !noted_error_ && !noted_error_.exchange(true)) {
    journal_->note(model::NoteKind::remark, 0,
                   "Some launches that look alike turned out to have different operators or "
                   "shapes, so some of the inferred ones, and their FLOPs, may be wrong.");
  }
}

void OperatorWatcher::pass_replay() {
  if (operator_watcher != this || spell_ % 2 == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    memory_.pass_replay();
  }
  switch_following();
}

void OperatorWatcher::expect_graph() {
  if (operator_watcher != this) return;
  {
    const std::scoped_lock lock(mutex_);
    memory_.follow();
  }
  switch_following();
}

}  // namespace warpsight::record
