#include "record/native/native_stacks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "record/loader/loaded_image.hpp"

namespace warpsight::record {

NativeStacks::NativeStacks(Journal& journal)
    : journal_(&journal),
      interpreter_(reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, "PyEval_EvalCode"))) {}

std::optional<model::StackId> NativeStacks::intern(model::StackId stack,
                                                   std::span<const CallSite> calls,
                                                   std::size_t node_limit) {
  for (std::size_t depth = calls.size(); depth-- > 0;) {
    Binary& binary = *calls[depth].binary;
    if (binary.build == model::NameId::none) Binaries::name(binary, journal_->dictionary());
    const model::StackNode node{{binary.path, binary.build, 0, calls[depth].address - binary.bias},
                                stack};
    auto found = nodes_.find(node);
    if (found == nodes_.end()) {
      if (nodes_.size() >= node_limit) return std::nullopt;
      found = nodes_.emplace(node, journal_->dictionary().intern(node)).first;
    }
    stack = found->second;
  }
  return stack;
}

model::StackId NativeStacks::intern_within_limit(model::StackId python,
                                                 std::span<const CallSite> calls) {
  if (const auto stack = intern(python, calls, max_nodes)) return *stack;
  if (!std::exchange(shortened_, true)) journal_->remark(model::GapKind::too_many_native_stacks);
  return intern(python, calls.first(std::min(calls.size(), short_depth)), 2 * max_nodes)
      .value_or(python);
}

NativeStacks::Sample NativeStacks::of_other_thread(const Registers& registers,
                                                   const Unwinder::StackReader& read,
                                                   model::StackId python) {
  const std::scoped_lock lock(mutex_);
  std::span<const CallSite> calls;
  // The thread runs on, and may unload the library whose tables are being read.
  for_each_loaded([&](const dl_phdr_info&) {
    calls = unwinder_.walk_from(registers, read, python != model::StackId::none ? interpreter_ : 0);
    return false;
  });
  return {intern_within_limit(python, calls), unwinder_.began_in_io()};
}

[[gnu::hot, gnu::noinline]] std::uint64_t NativeStacks::fingerprint(StackMemos& memos,
                                                                    std::uint64_t hint,
                                                                    bool below_python) {
  StackMemo& memo = memos.at(__builtin_frame_address(0), hint);
  if (memo.is_on_stack()) return memo.result;
  const std::scoped_lock lock(mutex_);
  memo.result = 0;
  for (const CallSite& call : unwinder_.walk(below_python ? interpreter_ : 0))
    memo.result = model::NodeHash::of(memo.result, call.address);
  memo.slots.assign(unwinder_.slots().begin(), unwinder_.slots().end());
  return memo.result;
}

// In a loop, a thread's stack before tells which one comes next.
[[gnu::noinline]] model::StackId NativeStacks::current(model::StackId python) {
  thread_local model::StackId before{};
  const int programs_errno = errno;
  const std::scoped_lock lock(mutex_);
  StackMemo& memo = memos_.at(__builtin_frame_address(0), model::NodeHash::of(before, python));
  const auto is_loaded = [this](const CallSite& call) {
    return unwinder_.binaries().holding(call.address) == call.binary;
  };
  if (!memo.is_on_stack() || !std::ranges::all_of(memo.binaries, is_loaded)) {
    memo.slots.clear();
    const auto calls = unwinder_.walk(python != model::StackId::none ? interpreter_ : 0);
    memo.result = number_of(intern_within_limit(python, calls));
    memo.binaries.assign(calls.begin(), calls.end());
    memo.binaries.erase(std::ranges::unique(memo.binaries, {}, &CallSite::binary).begin(),
                        memo.binaries.end());
    memo.slots.assign(unwinder_.slots().begin(), unwinder_.slots().end());
  }
  errno = programs_errno;
  return before = static_cast<model::StackId>(memo.result);
}

}  // namespace warpsight::record
