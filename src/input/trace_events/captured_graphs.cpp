#include "input/trace_events/captured_graphs.hpp"

#include "input/trace_events/pytorch_events.hpp"
#include "model/cuda_calls.hpp"
#include "model/step_size.hpp"
#include "warpsight/error.hpp"

namespace warpsight::input {

CapturedGraphs::CapturedGraphs(const std::filesystem::path& folder, model::Dictionary& dictionary)
    : dictionary_(&dictionary) {
  std::error_code absent;
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder, absent),
                                              {});
  for (const std::filesystem::path& path : paths) {
    if (!is_regular_file(path)) continue;
    TraceFile file;
    PyTorchEvents events(dictionary, file);
    try {
      if (read_trace_events(path, events, [](double) {}).damage.empty()) add(file);
    } catch (const Error&) {  // It is ignored, and its graphs' operators stay unknown.
    }
  }
}

void CapturedGraphs::add(TraceFile& file) {
  std::uint32_t tokens = 0;
  std::optional<Graph> open;
  model::Correlation latest{};
  while (const SortedEvent* sorted = file.events.next()) {
    if (const auto* range = std::get_if<Annotation>(&sorted->event)) {
      if (const std::uint32_t named = model::tokens_of_capture(dictionary_->text(range->name)))
        tokens = named;
    }
    const auto* call = std::get_if<StatedCall>(&sorted->event);
    if (call == nullptr) continue;
    const std::string_view api = dictionary_->text(call->api);
    if (api.find("BeginCapture") != std::string_view::npos) open = Graph{++graphs_};
    if (!open) continue;
    if (api.ends_with("EndCapture")) {
      by_tokens_[tokens].graphs.push_back(*std::exchange(open, {}));
    } else if (call->role == model::CallRole::launch &&
               // The runtime's call and the driver's within it share an id.
               std::exchange(latest, call->correlation) != call->correlation) {
      model::Site site;
      file.operators.describe_launch(call->thread, call->start, site);
      open->kernels.push_back(dictionary_->intern(site));
    }
  }
}

void CapturedGraphs::count(const model::Kernel& kernel) {
  Launch& launch =
      launches_.try_emplace(kernel.correlation, Launch{0, kernel.stream}).first->second;
  ++launch.kernels;
  // Then its kernels do not start in the order of their capture.
  launch.branches = launch.branches || kernel.stream != launch.stream;
}

void CapturedGraphs::replay(model::Correlation launch, model::PathId range) {
  const auto found = launches_.find(launch);
  if (found == launches_.end() || found->second.branches) return;
  model::StepSize size;
  for (const model::PathNode& node : dictionary_->nodes(range))
    size.complete(model::size_in_range_name(dictionary_->text(node.name)));
  // An engine pads a step to the next size that it has captured.
  const auto sized = by_tokens_.lower_bound(size.tokens);
  if (size.tokens == 0 || sized == by_tokens_.end()) return;
  auto& [graphs, next] = sized->second;
  for (std::size_t tried = 0; tried < graphs.size(); ++tried) {
    const Graph& graph = graphs[(next + tried) % graphs.size()];
    if (graph.kernels.size() != found->second.kernels) continue;
    found->second.graph = &graph;
    next += tried + 1;
    return;
  }
}

void CapturedGraphs::describe(model::Kernel& kernel, std::vector<model::GraphNode>& nodes) {
  const auto found = launches_.find(kernel.correlation);
  if (found == launches_.end() || found->second.graph == nullptr) return;
  const Graph& graph = *found->second.graph;
  const std::uint32_t place = found->second.described++;
  if (kernel.graph_node == model::NodeId::none)
    kernel.graph_node = model::NodeId{std::uint64_t{graph.number} << 32U | place};
  if (known_nodes_.insert(kernel.graph_node).second)
    nodes.push_back({kernel.graph_node, graph.kernels.at(place)});
}

void CapturedGraphs::begin_trace() {
  launches_.clear();
  known_nodes_.clear();
}

}  // namespace warpsight::input
