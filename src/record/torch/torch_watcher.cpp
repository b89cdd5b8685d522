#include "record/torch/torch_watcher.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>

#include "base/fork_guard.hpp"
#include "base/host.hpp"
#include "driver/shared_library.hpp"
#include "model/backward_stack.hpp"
#include "record/loader/loaded_image.hpp"
#include "record/support/own_time.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

// The hooks outlast a recording and a fork, and then only pass their calls on.
std::atomic<const TorchLibrary*> hooked_torch = nullptr;
std::atomic<TorchWatcher*> torch_watcher = nullptr;
std::atomic<bool> hooks_annotations = false;
NodeReader node_reader;

std::atomic<std::uint64_t> forks_so_far = 0;

struct AnnotatedRange : ObserverContext {
  Journal* journal = nullptr;
  std::uint64_t handle = 0;
  model::StackId caller{};
  std::optional<model::Collective> collective;
  std::uint64_t forks = forks_so_far;
};

}  // namespace

// Not inlined, so that PyTorch's exceptions meet none of our handlers as they pass through a hook.
template <class Action>
[[gnu::noinline]] void TorchWatcher::if_watching(const Action& action) noexcept {
  TorchWatcher* watcher = torch_watcher;
  if (watcher == nullptr) return;
  const OwnTime own_time(watcher->journal_->is_tracing());
  try {
    action(*watcher);
  } catch (const std::exception&) {  // It is ignored, and the line stays unknown.
  }
}

// Hooks that run under sampling are hot, which puts their code on one page.
[[gnu::hot]] std::uint64_t TorchWatcher::on_new_node() {
  const TorchLibrary& torch = *hooked_torch;
  const std::uint64_t sequence = torch.next_sequence.call();
  const TorchWatcher* watcher = torch_watcher;
  if (watcher == nullptr || !follows_frameworks(watcher->journal_->mode()) || !watcher->lines_)
    return sequence;
  node_reader.check_layout(torch);
  if_watching([&](TorchWatcher& self) {
    self.check_nodes();
    self.forward_.add({torch.thread_number.call(), sequence},
                      self.site_of(self.python_->current()).caller());
  });
  return sequence;
}

void TorchWatcher::on_backward(void* engine, void* root, const void* task, std::uint64_t depth) {
  if_watching([&](TorchWatcher& self) {
    if (!self.lines_) return;
    const BackwardCall call{reinterpret_cast<std::uintptr_t>(task),
                            self.site_of(self.python_->current()).stack};
    const std::scoped_lock lock(self.calls_mutex_);
    ++self.passes_;
    // A call whose GraphTask lay where this one does has ended, so its entry is free.
    BackwardCall* free = nullptr;
    for (BackwardCall& known : self.calls_) {
      const auto [low, high] = std::minmax(known.task, call.task);
      if (high - low < TorchLibrary::task_member_reach) *(free = &known) = {};
    }
    *(free != nullptr ? free : &self.calls_[self.call_count_++ % self.calls_.size()]) = call;
  });
  hooked_torch.load()->plan_backward.call(engine, root, task, depth);
}

void TorchWatcher::on_profiler(void* profiler, const std::set<int>& activities,
                               const void* settings) {
  if_watching([&](TorchWatcher& self) {
    self.journal_->see_other_profiler();
    if (activities.contains(TorchLibrary::kernel_activity) && !self.journal_->admits_profilers() &&
        !self.noted_profiler_.exchange(true))
      self.journal_->note(model::NoteKind::rival_profiler, 0);
  });
  hooked_torch.load()->prepare_profiler.call(profiler, activities, settings);
}

AnnotationCallbacks TorchWatcher::annotation_callbacks() {
  return {.start = on_annotation, .end = on_annotation_end, .needs_inputs = true};
}

[[gnu::hot]] void TorchWatcher::on_new_annotation(void* annotation, AnnotationScope scope) {
  const TorchLibrary& torch = *hooked_torch;
  if (scope != AnnotationScope::user || torch_watcher == nullptr)
    return torch.make_annotation.call(annotation, scope);
  const std::uint64_t callback = torch.add_thread_callback.call(annotation_callbacks());
  torch.make_annotation.call(annotation, scope);
  torch.remove_callback.call(callback);
}

std::unique_ptr<ObserverContext> TorchWatcher::on_annotation(const void* annotation) {
  std::unique_ptr<AnnotatedRange> range;
  if_watching([&](TorchWatcher& self) {
    const TorchLibrary& torch = *hooked_torch;
    const std::string_view name = torch.annotation_name.call(annotation);
    // One that lasts until a collective completes says nothing of what its thread does. NCCL tells
    // more of its own.
    const bool is_async = torch.annotation_is_async.call(annotation);
    if (is_async && !name.starts_with("gloo:")) return;
    Journal& journal = *self.journal_;
    auto made = std::make_unique<AnnotatedRange>();
    made->journal = &journal;
    if (is_async) {
      made->collective =
          journal.begin({.start = now_ns(),
                         .name = journal.dictionary().intern(model::collective_name(name)),
                         .communicator = journal.dictionary().intern("gloo"),
                         .bytes = OperatorInputs(torch).bytes_of(annotation),
                         .on_host = true});
    } else {
      made->handle = journal.start_range(model::NameId::none, journal.range_name(name));
      if (journal.counts_steps() && self.lines_) made->caller = self.annotations_caller();
    }
    range = std::move(made);
  });
  return range;
}

model::StackId TorchWatcher::annotations_caller() {
  const std::uint64_t key = cpython::mix(python_->fingerprint(), 0);
  if (const auto known = annotation_callers_.find(key)) return *known;
  const model::StackId caller = python_->current().stack;
  const std::scoped_lock lock(calls_mutex_);
  annotation_callers_.store(key, caller);
  return caller;
}

// A range is ended even after the recording, or the next one would find it open.
void TorchWatcher::on_annotation_end(const void*, ObserverContext* context) {
  const auto* range = static_cast<const AnnotatedRange*>(context);
  if (range == nullptr || range->forks != forks_so_far) return;
  const OwnTime own_time(range->journal->is_tracing());
  try {
    range->collective ? range->journal->end(*range->collective)
                      : range->journal->end_range(range->handle, range->caller);
  } catch (const std::exception&) {
    range->journal->count_dropped();
  }
}

void TorchWatcher::start(bool lines) {
  [[maybe_unused]] static const int watches_forks = pthread_atfork(nullptr, nullptr, [] {
    ++forks_so_far;
    torch_watcher = nullptr;
    OperatorWatcher::mute();
    TensorWatcher::stop();
  });
  lines_ = lines;
  noted_profiler_ = noted_nodes_ = backward_ = false;
  torch_watcher = this;
  switch_redirects(true);
  {
    const std::scoped_lock lock(loading_mutex_);
    loads_seen_ = 0;
    refused_ = false;
    noted_remark_.clear();
  }
  look_for_libraries();
}

void TorchWatcher::stop() {
  const std::scoped_lock lock(loading_mutex_);
  torch_watcher = nullptr;
  operators_.stop();
  TensorWatcher::stop();
}

void TorchWatcher::give_up(std::string_view reason) {
  using enum TorchFeature;
  const TorchShortfall all{{forward_lines, backward_callers, operators, shapes, tensors, ranges},
                           TorchCheck::loading};
  journal_->remark(model::GapKind::torch_check_failed,
                   model::shortfall_detail({}, {&all, 1}, lines_, reason));
}

void TorchWatcher::check_nodes() {
  if (!node_reader.has_failed() || noted_nodes_.exchange(true)) return;
  note({{TorchFeature::forward_lines}, TorchCheck::node_layout});
}

void TorchWatcher::note(const TorchShortfall& shortfall) {
  journal_->remark(model::GapKind::torch_check_failed,
                   model::shortfall_detail(hooked_torch.load()->version, {&shortfall, 1}));
}

void TorchWatcher::look_for_libraries() {
  const std::scoped_lock lock(loading_mutex_);
  const std::uint64_t loads = libraries_ever_loaded();
  if (std::exchange(loads_seen_, loads) == loads) return;
  const std::vector<std::filesystem::path> libraries = driver::loaded_libraries();
  try {
    if (!refused_) redirect(libraries);
  } catch (const Error& problem) {
    refused_ = true;
    give_up(problem.what());
  }
}

void TorchWatcher::watch_annotations(const std::filesystem::path& library) {
  const TorchLibrary& torch = *hooked_torch;
  if (!torch.has(TorchFeature::ranges)) return;
  Redirect making{torch.make_annotation.symbol, reinterpret_cast<void*>(on_new_annotation)};
  redirect_calls(library, torch_file, {&making, 1});
  hooks_annotations = making.places > 0;
  // A build that calls its own functions directly needs a callback that stays.
  if (!hooks_annotations) torch.add_callback.call(annotation_callbacks());
}

void TorchWatcher::redirect(const std::vector<std::filesystem::path>& libraries) {
  if (hooked_torch == nullptr) {
    const auto library = std::find_if(libraries.begin(), libraries.end(),
                                      [](auto& path) { return path.filename() == torch_file; });
    const auto module = std::find_if(libraries.begin(), libraries.end(), [](auto& path) {
      return path.parent_path().filename() == "torch" && path.stem().stem() == "_C";
    });
    if (library == libraries.end() || module == libraries.end()) return;
    // An import that is still going on may fail, and the library must then stay unloaded.
    if (dlopen(module->c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) return;
    const ForkGuard pytorchs_locks;
    hooked_torch = new TorchLibrary(*library, module->parent_path());
    watch_annotations(*library);
  }
  const TorchLibrary& torch = *hooked_torch;
  if (lines_ && torch_watcher == this) {
    backward_ = torch.has(TorchFeature::forward_lines) || torch.has(TorchFeature::backward_callers);
    if (torch.has(TorchFeature::operators)) operators_.start(torch);
    if (torch.has(TorchFeature::tensors)) tensors_.start(libraries);
  }
  if (redirects_.empty()) choose_redirects();
  const auto wanted =
      std::span(redirects_).first(lines_ ? redirects_.size() : redirects_without_lines_);
  for (const std::filesystem::path& library : libraries) {
    if (redirected_.emplace(library, lines_).second) redirect_calls(library, torch_file, wanted);
  }
  note_shortfalls();
}

void TorchWatcher::choose_redirects() {
  const TorchLibrary& torch = *hooked_torch;
  const auto add = [&](bool passed, const auto& function, decltype(function.call) hook) {
    if (passed) redirects_.push_back({function.symbol, reinterpret_cast<void*>(hook)});
  };
  add(torch.prepare_profiler.call != nullptr, torch.prepare_profiler, on_profiler);
  add(hooks_annotations, torch.make_annotation, on_new_annotation);
  redirects_without_lines_ = redirects_.size();
  add(torch.has(TorchFeature::forward_lines), torch.next_sequence, on_new_node);
  add(torch.has(TorchFeature::backward_callers), torch.plan_backward, on_backward);
  // Every operator passes this one, which is too dear under sampling.
  if (torch.has(TorchFeature::later_shapes) && !journal_->is_sampled_recording())
    add(true, torch.active_callbacks, OperatorWatcher::hook_for(torch));
}

void TorchWatcher::note_shortfalls() {
  const TorchLibrary& torch = *hooked_torch;
  std::vector<TorchShortfall> shortfalls = torch.shortfalls;
  for (const auto& [symbol, feature] :
       {std::pair(torch.next_sequence.symbol, TorchFeature::forward_lines),
        std::pair(torch.plan_backward.symbol, TorchFeature::backward_callers),
        std::pair(torch.active_callbacks.symbol, TorchFeature::later_shapes)}) {
    const auto hook = std::ranges::find(redirects_, symbol, &Redirect::symbol);
    if (hook != redirects_.end() && hook->places == 0)
      shortfalls.push_back({{feature}, TorchCheck::redirection});
  }
  if (tensors_.has_failed())
    shortfalls.push_back({{TorchFeature::tensors}, TorchCheck::allocator_reports});
  const std::string remark = model::shortfall_detail(torch.version, shortfalls, lines_);
  if (!remark.empty() && std::exchange(noted_remark_, remark) != remark)
    journal_->remark(model::GapKind::torch_check_failed, remark);
}

model::StackId TorchWatcher::backward_caller() {
  const auto member = reinterpret_cast<std::uintptr_t>(hooked_torch.load()->task_member.call());
  const std::scoped_lock lock(calls_mutex_);
  const auto* call = std::find_if(calls_.begin(), calls_.end(), [&](const BackwardCall& known) {
    return member - known.task < TorchLibrary::task_member_reach;
  });
  if (call != calls_.end()) {
    found_caller_ = true;
    return call->stack;
  }
  // Passes that began before the recording have no entry, but later ones do if the member is in
  // reach.
  constexpr std::size_t passes_to_judge = 8;
  if (!found_caller_ && passes_ >= passes_to_judge) {
    found_caller_ = true;  // So that it is said once.
    note({{TorchFeature::backward_callers}, TorchCheck::task_layout});
  }
  return model::StackId::none;
}

bool TorchWatcher::has_torch() { return hooked_torch != nullptr; }

model::Site TorchWatcher::site_of(model::Caller own, bool* lacks_forward_line) {
  // What ends a backward pass, such as FSDP's last reduction, runs in its task but in no node.
  if (!backward_ || hooked_torch.load()->task_member.call() == nullptr) return model::Site::of(own);
  const std::optional<NodeNumber> node = node_reader.running(*hooked_torch);
  if (!node) check_nodes();
  auto [forward, module] = node ? forward_.find(*node) : model::Caller();
  // The nodes that add up gradients all have the largest number, and no forward call.
  if (lacks_forward_line != nullptr)
    *lacks_forward_line = node && forward == model::StackId::none && ~node->sequence != 0;
  if (forward == model::StackId::none) forward = backward_caller();
  // A checkpoint calls its modules again, under whichever node first needs their results.
  if (own.nn_module != model::NameId::none) module = own.nn_module;
  const model::StackId running = own.stack;
  if (running == model::StackId::none)
    return {.stack = forward, .backward = true, .nn_module = module};

  const std::scoped_lock lock(joined_mutex_);
  auto& [parts, joined] = joined_[model::NodeHash::of(forward, running) % joined_.size()];
  if (parts != std::pair(forward, running)) {
    joined = model::backward_stack(journal_->dictionary(), forward, running);
    parts = {forward, running};
  }
  return {.stack = joined, .backward = true, .nn_module = module};
}

}  // namespace warpsight::record
