// Walks a GPU's work and what the host did meanwhile in time order, and gives each moment to one
// charge. Where work overlaps, a kernel comes before a collective, and that before a copy.
// While the process is stopped, only its kernels and copies count: the rest is left out of the
// steps.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "report/budget/idle_blame.hpp"
#include "report/budget/step_finder.hpp"

namespace warpsight::report {

inline constexpr std::int64_t shortest_long_gap = 500'000'000;

struct Moment {
  enum class Kind : std::uint8_t {
    kernel,
    collective,
    transfer,
    call,
    range,
    sample,
    marker,
    pause,
    stop,   // Of a process that uses the GPU.
    window  // On standby. Its tag is its first step's number.
  };

  std::int64_t start = 0;
  std::int64_t end = 0;  // For a marker, when its range opened.
  /// When the call that asked for the work began and returned.
  std::int64_t called = model::no_value;
  std::int64_t issued = model::no_value;
  ChargeId charge{};
  /// Of its entry.
  std::uint32_t tag = 0;
  model::ThreadId thread = model::ThreadId::none;
  /// A small grid, a tiny copy or a pinned transfer, for this part of the work's time.
  ChargeId overlay{};
  float overlay_part = 0;
  Kind kind{};
  Entry::Kind marker{};
  bool by_graph = false;

  // Ties are broken, so that the order in which records came decides nothing.
  friend auto operator<=>(const Moment&, const Moment&) = default;
};

class GpuWalk {
 public:
  void add(const Moment& moment) {
    (moment.kind == Moment::Kind::kernel ? kernels_ : others_).push_back(moment);
  }
  /// Nothing still to come starts before `time`.
  void settle(std::int64_t time, BudgetContext& context);
  void finish(BudgetContext& context);
  [[nodiscard]] const StepFinder& finder() const { return finder_; }

 private:
  void fold_before(std::int64_t time);
  void take(const Moment& moment);
  void take_call(const Moment& call);
  bool ends_a_new_step(const Moment& marker);
  void take_work(const Moment& work);
  void start_at(const Moment& work);
  void pass_busy_time(std::int64_t until);
  void pass_gap(const Moment& work);
  void pass_silence(std::int64_t until);
  void blame_host(const IdleBlame::Gap& gap);
  void add_overlays(const Moment& work, std::int64_t gap);
  void follow_chain(const Moment& kernel, std::int64_t gap);
  void close_last_ranges();
  void close_ranges();
  /// Returns the time that it charged, which leaves out the stops.
  std::int64_t spend(ChargeId charge, std::int64_t until, std::uint32_t count = 0);
  void enter_first_marker();
  void enter(const Entry& entry);
  void flush();

  BudgetContext* context_ = nullptr;
  // Apart, since each is then usually sorted already.
  std::vector<Moment> kernels_;
  std::vector<Moment> others_;
  std::size_t left_last_time_ = 0;
  bool began_ = false;
  std::uint32_t next_window_ = 0;
  struct Stepper {
    std::uint64_t steps = 0;
    /// What `optimizer_steps_` was after its latest.
    std::optional<std::uint64_t> counted_then;
  };
  std::map<model::ThreadId, Stepper> steppers_;
  std::uint64_t optimizer_steps_ = 0;

  struct State {
    bool started = false;
    std::int64_t now = 0;
    std::int64_t busy_until = 0;
    struct Running {
      std::int64_t until = 0;
      ChargeId charge{};
    };
    std::array<Running, 3> running;  // By Moment::Kind.
    Moment latest_call;
    Moment small_kernel;
    /// The small elementwise kernels that have just followed each other.
    struct Chain {
      ChargeId first{};
      std::uint32_t length = 0;
      std::int64_t time = 0;
    } chain;
    /// Calls count only once more work follows, which leaves the tear-down out.
    std::vector<std::pair<ChargeId, std::uint32_t>> calls;
    /// The GPU runs behind the host, so a range ends for it with the work that it asked for.
    std::deque<Moment> markers;
    std::int64_t markers_due_until = model::no_value;
    /// Of the gap under way: what no activity explains, and its longest piece.
    std::int64_t plain_idle = 0;
    std::pair<std::int64_t, ChargeId> longest_plain;
    /// The starts and ends of those that are not yet past.
    std::vector<std::pair<std::int64_t, std::int64_t>> stops;
    IdleBlame blame;
  } state_;

  std::optional<Entry> held_;  // More time may join it.
  StepFinder finder_;
};

}  // namespace warpsight::report
