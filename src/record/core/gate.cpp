#include "record/core/gate.hpp"

#include <dlfcn.h>

#include <thread>

#include "base/fork_guard.hpp"
#include "base/host.hpp"
#include "record/core/launch_barrier.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using namespace std::chrono_literals;

// It lets a launch that another thread has logged reach the driver.
constexpr std::chrono::milliseconds grace_for_launches{5};
constexpr std::chrono::milliseconds no_grace{0};

constexpr auto first_patience = Standstill::first_patience;
constexpr int most_standstills = 9;
constexpr const char* never_idle =
    "the GPU never fell idle, which CUPTI needs to start and to end.";

}  // namespace

Gate::Gate(CallLogs& logs, Callbacks callbacks)
    : logs_(&logs), journal_(logs.journal), callbacks_(std::move(callbacks)) {
  journal_->tell_steps_to([this] { end_step(); });
}

void Gate::open(const model::RecordOptions& options, bool waits) {
  {
    const std::scoped_lock lock(mutex_);
    options_ = options;
    taken_ = nullptr;
    waiting_ = waits && !options.sample;
    shut_ = stopped_ = withdrawn_ = false;
    steps_ended_ = 0;
    start_plan();
  }
  logs_->memory.forget_all();
  if (options.sample) return start_sampler();
  if (!waits) take_cupti();
}

void Gate::start_plan() {
  plan_ = {};
  in_window_ = false;
  wants_tracing_ = !options_.sample;
  if (options_.sample && options_.trace_every)
    plan_.schedule(options_.trace_every->count(), now_ns());
  if (options_.sample && !options_.no_slowdown_windows) plan_.watch_for_slowdowns();
}

// No context exists yet, so subscribing holds nothing up.
void Gate::begin_tracing() {
  const std::scoped_lock attaching(attach_mutex_);
  take_cupti_late();
  const std::scoped_lock lock(mutex_);
  waiting_ = false;
  if (journal_->mode() != Mode::tracing) made_->trace_work(false);
  follow_plan(no_grace);
}

void Gate::begin_sampling() {
  const std::scoped_lock attaching(attach_mutex_);
  {
    const std::scoped_lock lock(mutex_);
    options_.sample = true;
    start_plan();
    journal_->turn_to_sampling();
    logs_->origins->operators().switch_following();
  }
  start_sampler();
  waiting_ = false;
}

void Gate::start_sampler() {
  const auto* hooks =
      static_cast<const WarpsightHooksV1*>(dlsym(RTLD_DEFAULT, hooks::table_symbol));
  if (hooks == nullptr) {
    journal_->gap_once(model::GapKind::hooks_bypassed);
    refusal_ = "the sampler's hooks are not in the process.";
    return;
  }
  sampler_ = new Sampler(*hooks, *logs_, options_, [this](bool on) { follow(on); });
  sampler_.load()->start();
}

void Gate::refuse_windows(std::string reason) {
  const std::scoped_lock lock(attach_mutex_);
  refusal_ = std::move(reason);
}

Tracer* Gate::shut() {
  shut_ = true;
  Tracer* tracer = taken_;
  for (Backend* backend : std::initializer_list<Backend*>{tracer, sampler_}) {
    if (backend != nullptr) backend->mute();
  }
  return tracer;
}

// CUPTI is called on the caller's thread, which may be inside cuInit and hold the driver's locks.
void Gate::take_cupti() {
  const auto set_paused = [this](bool paused) {
    const std::scoped_lock lock(mutex_);
    wants_tracing_ = !paused;
    apply(no_grace);
  };
  // The search for a CUPTI tries it out, and so needs the standstill too.
  const auto take = [&] {
    if (made_ == nullptr) {
      made_ = new Tracer(
          *logs_, {set_paused, [this](bool on) { hold(on); },
                   [this](std::string_view call) { return stop(call); }, [this] { restart(); }});
    }
    made_->take(options_);
  };
  if (!LaunchBarrier::at_standstill(3s, take)) throw Error(ErrorKind::unavailable, never_idle);
  if (Sampler* sampler = sampler_) {
    // Work is traced from here to the detaching. Outside the window, its records are thrown away.
    made_->calls().replays().linger_anyway();
    sampler->suspend_timing(true);
  }
  taken_ = made_;
}

void Gate::take_cupti_late() {
  const ForkGuard loading;
  take_cupti();
  if (!std::exchange(has_attached_, true)) callbacks_.on_late_attach(*made_);
}

bool Gate::attach(std::chrono::milliseconds patience) {
  const std::scoped_lock attaching(attach_mutex_);
  if (stopped_) throw Error(ErrorKind::unavailable, "the program has taken CUPTI for its own use.");
  if (taken_ != nullptr || shut_ || waiting_) return true;
  if (!refusal_.empty()) throw Error(ErrorKind::unavailable, refusal_);
  if (sampler_.load()->has_seen_request_for_core_dumps())
    throw Error(ErrorKind::unavailable, core_dumps_refusal);
  const auto calm = [](Gate* gate) { gate->journal_->set_disturbed(gate->taken_ != nullptr); };
  const std::unique_ptr<Gate, decltype(calm)> disturbed(this, calm);
  journal_->set_disturbed(true);
  return sampler_.load()->at_standstill(patience, [this] { take_cupti_late(); });
}

std::optional<std::chrono::milliseconds> Gate::next_patience() {
  if (failed_standstills_ == most_standstills) return std::nullopt;
  return first_patience * (1U << static_cast<unsigned>(failed_standstills_++));
}

void Gate::attach_for_window() try {
  const auto patience = next_patience();
  if (!patience) throw Error(ErrorKind::unavailable, never_idle);
  if (attach(*patience)) failed_standstills_ = 0;
} catch (const Error& error) {
  failed_standstills_ = 0;
  journal_->gap_once(model::GapKind::window_refused, error.what());
  const std::scoped_lock lock(mutex_);
  take_request({capture::Request::Kind::pause});
}

void Gate::hold_for_recorder() {
  hold(true);
  try {
    // A try fails at once while another thread is capturing a graph, which must be let finish.
    for (unsigned tries = 0; !attach(first_patience * (1U << tries)); ++tries) {
      if (tries + 1 == most_standstills) throw Error(ErrorKind::unavailable, never_idle);
      std::this_thread::sleep_for(first_patience * (1U << tries));
    }
  } catch (const Error&) {
    hold(false);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  apply(no_grace);
}

bool Gate::needs_cupti() const {
  return wants_tracing_ || holds_ > 0 || plan_.state() != WindowPlan::State::idle;
}

void Gate::detach_if_unused(const std::function<void()>& deliver_all) {
  const std::unique_lock attaching(attach_mutex_, std::try_to_lock);
  Tracer* tracer = taken_;
  if (!attaching || sampler_ == nullptr || tracer == nullptr || shut_ || stopped_ || stays_) return;
  const auto is_needed = [this] { return needs_cupti() || journal_->mode() == Mode::tracing; };
  if (const std::scoped_lock lock(mutex_); is_needed()) return;
  const std::string reason = tracer->reason_to_stay();
  const auto patience = reason.empty() ? next_patience() : std::nullopt;
  if (!patience) {
    stays_ = true;
    return journal_->gap_once(model::GapKind::cupti_stays_attached,
                              reason.empty() ? "the GPU never fell idle" : reason);
  }
  const auto detach = [&] {
    const ForkGuard cuptis_locks;
    deliver_all();
    {
      const std::scoped_lock lock(mutex_);
      if (is_needed() || shut_ || !tracer->reason_to_stay().empty()) return;
      taken_ = nullptr;
    }
    tracer->detach();
    end_lingering(tracer->calls().replays());
  };
  if (sampler_.load()->at_standstill(*patience, detach)) failed_standstills_ = 0;
}

void Gate::follow(bool on) {
  const std::scoped_lock lock(mutex_);
  wants_following_ = on;
  apply(no_grace);
}

bool Gate::stop(std::string_view call) {
  std::unique_lock lock(mutex_);
  Tracer* tracer = taken_;
  if (tracer == nullptr || shut_ || stopped_.exchange(true)) return false;
  journal_->gap_once(model::GapKind::handed_over, call);
  journal_->set_handed_over(true);
  ReplayGuard& replays = tracer->calls().replays();
  replays.linger_anyway();
  if (journal_->mode() == Mode::tracing) journal_->set_mode(wanted_mode());
  logs_->origins->operators().switch_following();
  lock.unlock();  // The worker needs it.
  callbacks_.drain();
  lock.lock();
  end_lingering(replays);
  return true;
}

void Gate::wind_down() {
  {
    const std::scoped_lock lock(mutex_);
    Tracer* tracer = taken_;
    if (tracer == nullptr || shut_ || stopped_.exchange(true)) return;
    tracer->calls().replays().linger_anyway();
    journal_->stop_tracing();
  }
  callbacks_.drain();
}

void Gate::restart() {
  const std::scoped_lock lock(mutex_);
  stopped_ = withdrawn_ = false;
  apply(no_grace);
  journal_->set_handed_over(false);
}

Mode Gate::wanted_mode() const {
  const bool can_trace = (taken_ != nullptr && !stopped_) || (waiting_ && !options_.sample);
  if ((wants_tracing_ || holds_ > 0) && can_trace) return Mode::tracing;
  return !options_.sample ? Mode::paused : wants_following_ ? Mode::following : Mode::sampling;
}

// Launches are left to CUPTI only while their kernels are sure to be traced.
void Gate::apply(std::chrono::milliseconds grace) {
  const Mode mode = wanted_mode();
  const Mode before = journal_->mode();
  if (shut_ || mode == before) return;
  Tracer* tracer = taken_;
  if (mode == Mode::tracing && tracer != nullptr) {
    ReplayGuard& replays = tracer->calls().replays();
    if (!replays.lingers()) tracer->trace_work(true);
    journal_->set_mode(mode, !wants_tracing_ ? model::WindowReason::profiler
                             : in_window_    ? plan_.reason()
                                             : model::WindowReason::request);
    if (replays.lingers()) {
      replays.note_replay();  // The earlier ones may still be out at the next pause.
      end_lingering(replays);
    }
  } else if (before != Mode::tracing || tracer == nullptr) {
    journal_->set_mode(mode);
  } else if (ReplayGuard& replays = tracer->calls().replays();
             options_.sample || (!options_.whole_graphs && replays.begin_lingering())) {
    // A launch that the hooks have just left to CUPTI is still to be traced, and later ones not.
    replays.linger_anyway();
    if (Sampler* sampler = sampler_) sampler->suspend_timing(true);
    journal_->set_mode(mode);
    journal_->set_disturbed(true);
  } else {
    journal_->set_mode(mode);
    std::this_thread::sleep_for(grace);
    tracer->trace_work(false);
  }
  logs_->origins->operators().switch_following();
}

void Gate::end_lingering(ReplayGuard& replays) {
  replays.end_lingering();
  if (Sampler* sampler = sampler_) sampler->suspend_timing(false);
  journal_->set_disturbed(false);
}

void Gate::settle(std::int64_t delivered_until) {
  const std::scoped_lock lock(mutex_);
  Tracer* tracer = taken_;
  if (tracer == nullptr || shut_ || stopped_ || (options_.sample && !stays_)) return;
  ReplayGuard& replays = tracer->calls().replays();
  if (!replays.has_lingered_enough(delivered_until - grace_for_launches / 1ns)) return;
  tracer->trace_work(false);
  end_lingering(replays);
}

void Gate::follow_plan(std::chrono::milliseconds grace) {
  const bool open = plan_.state() == WindowPlan::State::open;
  if (std::exchange(in_window_, open) != open) wants_tracing_ = open;
  apply(grace);
  awaits_steps_ = plan_.state() != WindowPlan::State::idle && taken_ != nullptr;
}

void Gate::hold(bool on) {
  const std::scoped_lock lock(mutex_);
  holds_ += on ? 1 : -1;
  apply(no_grace);
}

// On the program's thread, so that a window has whole steps and nothing else.
void Gate::end_step() {
  logs_->origins->watch_this_thread();
  ++steps_ended_;
  if (!awaits_steps_) return;
  const std::scoped_lock lock(mutex_);
  plan_.end_step(now_ns());
  follow_plan(no_grace);
}

void Gate::take_request(const capture::Request& request) {
  if (request.kind == capture::Request::Kind::window) {
    journal_->count_steps();
    plan_.ask(request.window, wants_tracing_, now_ns());
  } else {
    plan_.cancel();
    in_window_ = false;
    wants_tracing_ = request.kind == capture::Request::Kind::resume;
  }
}

void Gate::begin_with(const capture::Request& request) {
  if (request.kind == capture::Request::Kind::flush) return;
  const std::scoped_lock lock(mutex_);
  take_request(request);
  follow_plan(no_grace);
}

void Gate::obey(const capture::Request& request) {
  const std::scoped_lock lock(mutex_);
  take_request(request);
  follow_plan(grace_for_launches);
}

void Gate::tick(std::span<const model::StepEnd> ends) {
  std::unique_lock lock(mutex_);
  Sampler* sampler = sampler_;
  if (plan_.learn(ends, now_ns()) && sampler != nullptr) sampler->look_closer();
  plan_.look_ahead(now_ns());
  // Tracing that the user switched on stays on when an automatic window ends.
  if (wants_tracing_ && !in_window_) plan_.cancel();
  if (needs_cupti() && taken_ == nullptr && options_.sample) {
    const bool was_stepping = plan_.is_stepping(now_ns());
    lock.unlock();
    attach_for_window();
    lock.lock();
    if (was_stepping) plan_.excuse_silence(now_ns());
  }
  if (taken_ != nullptr && plan_.tick(now_ns())) journal_->remark(model::GapKind::window_timed_out);
  follow_plan(grace_for_launches);
}

}  // namespace warpsight::record
