// Runs a WorkGraph again with some changes made.
//
// Each node starts when the last thing that it waits for is done, plus a lag. The link that held it
// up keeps its measured lag, and the others get the usual one where that is less. So with no change
// every node gets its measured time, and with one, whichever link is then the latest takes over.
#pragma once

#include "report/replay/effects.hpp"
#include "report/replay/kept_stretches.hpp"
#include "report/replay/work_graph.hpp"

namespace warpsight::report {

/// Which changes apply to each node of a graph.
struct ChangePlan {
  enum class Engine : std::uint8_t { kernels, uploads, downloads, collectives, other };
  struct Work {
    Changes changes;
    /// What pinning, XLA's fusion or more blocks would leave of it.
    float own_part = 1;
    /// A change that shortens it leaves so many times the usual part.
    float resistance = 1;
    /// How much of its engine it takes.
    float fill = 1;
    Engine engine{};
    bool is_traced_node = false;
  };
  /// A part of the host's time before a call that is not spent on launching.
  struct Stretch {
    Changes changes;
    std::int64_t time = 0;
  };
  struct Call {
    Changes changes;
    /// Its stretches begin where those of the call before it end.
    std::uint32_t end_stretch = 0;
    /// The recorder's time before it and in it.
    std::int32_t recorder_before = 0;
    std::int32_t recorder_within = 0;
    /// Of the time before it: what its own line took, as in staging a copy.
    std::int64_t preparing = 0;
    bool is_download = false;
  };

  explicit ChangePlan(const WorkGraph& graph)
      : works(graph.works.size()), calls(graph.calls.size()) {}
  [[nodiscard]] std::span<const Stretch> stretches_before(std::size_t call) const {
    const std::size_t first = call == 0 ? 0 : calls[call - 1].end_stretch;
    return std::span(stretches).subspan(first, calls[call].end_stretch - first);
  }

  std::vector<Work> works;
  std::vector<Call> calls;
  std::vector<Stretch> stretches;
  /// What the recorder adds to the gap between two kernels.
  std::int64_t recorder_between_kernels = 0;
};

class Replay {
 public:
  /// From measured times to those of one replay.
  class Times {
   public:
    [[nodiscard]] double of(TimeSpan span) const { return at(span.end) - at(span.start); }

   private:
    friend Replay;
    [[nodiscard]] double at(std::int64_t time) const;

    const std::vector<std::int64_t>* measured_ = nullptr;
    /// When all the work had ended that had ended at the same place in `measured_`.
    std::vector<std::int64_t> replayed_;
  };

  Replay(WorkGraph graph, ChangePlan plan);
  /// The answer points into this.
  [[nodiscard]] Times run(Changes changes) const;

 private:
  WorkGraph graph_;
  ChangePlan plan_;
  std::vector<std::uint32_t> by_end_;
  std::vector<std::int64_t> ends_;
};

}  // namespace warpsight::report
