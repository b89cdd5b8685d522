// A graph's kernels have no operators in a trace. Serving engines therefore also trace the capture
// of their graphs, into a folder beside it. Nothing links the two but counts: a replay is of the
// graph that has as many kernels, among those captured for the step's number of tokens.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "model/events.hpp"

namespace warpsight::input {

struct TraceFile;

inline constexpr std::string_view capture_traces_folder = "capture_traces";

class CapturedGraphs {
 public:
  /// Reads the traces in `folder`, and passes over what is none.
  CapturedGraphs(const std::filesystem::path& folder, model::Dictionary& dictionary);

  [[nodiscard]] bool empty() const { return by_tokens_.empty(); }

  /// While a trace is parsed, for each kernel.
  void count(const model::Kernel& kernel);
  /// These two follow in the order of time. `range` is the launch's.
  void replay(model::Correlation launch, model::PathId range);
  void describe(model::Kernel& kernel, std::vector<model::GraphNode>& nodes);
  void begin_trace();

 private:
  struct Graph {
    std::uint32_t number = 0;
    std::vector<model::SiteId> kernels;
  };
  struct Capture {
    std::vector<Graph> graphs;
    /// A step replays the pieces of a model in the order of their capture.
    std::size_t next = 0;
  };
  struct Launch {
    std::uint32_t kernels = 0;
    model::StreamId stream{};
    bool branches = false;
    const Graph* graph = nullptr;
    std::uint32_t described = 0;
  };

  void add(TraceFile& file);

  model::Dictionary* dictionary_;
  std::map<std::uint32_t, Capture> by_tokens_;
  std::uint32_t graphs_ = 0;
  std::unordered_map<model::Correlation, Launch> launches_;
  std::set<model::NodeId> known_nodes_;
};

}  // namespace warpsight::input
