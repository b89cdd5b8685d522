#include "record/core/gate.hpp"

#include <thread>

#include "base/host.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using namespace std::chrono_literals;

// It lets a launch that another thread has logged reach the driver.
constexpr std::chrono::milliseconds grace_for_launches{5};
constexpr std::chrono::milliseconds no_grace{0};

}  // namespace

Gate::Gate(Journal& journal, Origins& origins, void (*on_late_start)(), std::function<void()> drain)
    : journal_(&journal),
      origins_(&origins),
      on_late_start_(on_late_start),
      drain_(std::move(drain)) {
  journal.tell_steps_to([this] { end_step(); });
}

void Gate::prepare(const model::RecordOptions& options) {
  const std::scoped_lock lock(mutex_);
  options_ = options;
  taken_ = nullptr;
  refusal_.clear();
  shut_ = false;
  plan_ = {};
  in_window_ = false;
  wants_tracing_ = !options.standby;
  if (options.standby && options.trace_every)
    plan_.schedule(options.trace_every->count(), now_ns());
  if (options.standby && !options.no_slowdown_windows) plan_.watch_for_slowdowns();
}

Tracer* Gate::shut() {
  shut_ = true;
  Tracer* tracer = taken_;
  if (tracer != nullptr) tracer->calls().mute();
  return tracer;
}

// CUPTI is called on the caller's thread, which may be inside cuInit and hold the driver's locks.
void Gate::take_cupti() try {
  const auto set_paused = [this](bool paused) {
    const std::scoped_lock lock(mutex_);
    if (options_.standby) return;  // There, such a call is seen only by chance.
    wants_tracing_ = !paused;
    apply(no_grace);
  };
  if (made_ == nullptr) {
    made_ = new Tracer(*journal_, *origins_,
                       {set_paused, [this](bool on) { hold(on); },
                        [this](std::string_view call) { stop(call); }, [this] { restart(); }});
  }
  made_->take(options_);
  taken_ = made_;
} catch (const Error& error) {
  refusal_ = error.what();
  throw;
}

void Gate::require_cupti() const {
  if (!refusal_.empty()) throw Error(ErrorKind::unavailable, refusal_);
  if (stopped_) throw Error(ErrorKind::unavailable, "the program has taken CUPTI for its own use.");
}

void Gate::stop(std::string_view call) {
  std::unique_lock lock(mutex_);
  Tracer* tracer = taken_;
  if (tracer == nullptr || shut_ || stopped_.exchange(true)) return;
  journal_->gap_once(model::GapKind::handed_over, call);
  journal_->set_handed_over(true);
  ReplayGuard& replays = tracer->calls().replays();
  replays.linger_anyway();
  if (!journal_->paused()) journal_->set_paused(true);
  origins_->operators().switch_following();
  lock.unlock();  // The worker needs it.
  drain_();
  lock.lock();
  tracer->trace_work(false);
  end_lingering(replays);
}

void Gate::restart() {
  const std::scoped_lock lock(mutex_);
  stopped_ = withdrawn_ = false;
  apply(no_grace);
  journal_->set_handed_over(false);
}

// Launches are logged only while their kernels are sure to be traced.
void Gate::apply(std::chrono::milliseconds grace) {
  Tracer* tracer = taken_;
  const bool paused = !wants_tracing_ && holds_ == 0;
  if (tracer == nullptr || shut_ || stopped_ || paused == journal_->paused()) return;
  ReplayGuard& replays = tracer->calls().replays();
  if (paused && !options_.whole_graphs && replays.begin_lingering()) {
    journal_->set_paused(true);
    journal_->set_disturbed(true);
  } else if (paused) {
    journal_->set_paused(true);
    std::this_thread::sleep_for(grace);
    tracer->trace_work(false);
  } else {
    tracer->watch_calls();
    if (options_.standby) tracer->calls().open_window();
    if (!replays.lingers()) tracer->trace_work(true);
    if (options_.standby && !std::exchange(has_traced_, true)) on_late_start_();
    journal_->set_paused(false, !wants_tracing_ ? model::WindowReason::profiler
                                : in_window_    ? plan_.reason()
                                                : model::WindowReason::request);
    if (replays.lingers()) {
      replays.note_replay();  // The earlier ones may still be out at the next pause.
      end_lingering(replays);
    }
  }
  origins_->operators().switch_following();
}

bool Gate::lingers() const {
  Tracer* tracer = taken_;
  return tracer != nullptr && tracer->calls().replays().lingers();
}

void Gate::end_lingering(ReplayGuard& replays) {
  replays.end_lingering();
  journal_->set_disturbed(false);
}

void Gate::settle(std::int64_t delivered_until) {
  const std::scoped_lock lock(mutex_);
  Tracer* tracer = taken_;
  if (tracer == nullptr || shut_ || stopped_) return;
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
  origins_->watch_this_thread();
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
  const std::scoped_lock lock(mutex_);
  plan_.learn(ends, now_ns());
  plan_.look_ahead(now_ns());
  // Tracing that the user switched on stays on when an automatic window ends.
  if (wants_tracing_ && !in_window_) plan_.cancel();
  if ((wants_tracing_ || plan_.state() != WindowPlan::State::idle) && taken_ == nullptr) {
    journal_->gap_once(model::GapKind::window_refused, refusal_);
    take_request({capture::Request::Kind::pause});
  }
  if (plan_.tick(now_ns())) journal_->remark(model::GapKind::window_timed_out);
  follow_plan(grace_for_launches);
}

}  // namespace warpsight::record
