// The part of a GPU's budget that a change to the program could win back.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/operator_call.hpp"
#include "report/steps.hpp"

namespace warpsight::report {

enum class Waste : std::uint8_t {
  data_loading,
  checkpoint,
  garbage_collection,
  gil_contention,
  recompilation,
  pageable_copies,
  synchronous_copies,
  synchronous_memsets,
  blocking_synchronization,
  allocation_in_loop,
  tiny_copies,
  launch_bound,
  gpu_gaps,
  low_utilization,
  small_grids,
  float32_matmul,
  misaligned_matmul,
  math_attention,
  elementwise_chains,
  unfused_optimizer,
  layout_conversions,
  exposed_copies,
  exposed_communication,
  page_migration,
  register_spills,  // Only its rule finds it.
  // Only a replay finds these three.
  graph_break,
  round_trips,
  serialized_streams,
};

/// It covers the same time as the budget.
struct WasteSummary {
  struct Loss {
    std::uint64_t time = 0;
    /// Of calls, kernels or gaps.
    std::uint64_t count = 0;
    /// What is left of `time` without its two worst moments.
    std::uint64_t recurring = 0;
    /// The call or kernel that was charged most.
    std::string culprit;
    /// The line that was charged most.
    Place place;
    std::uint64_t time_at_place = 0;
    Reason reason = Reason::none;
    /// The most steps that one of its lines was charged in.
    std::uint64_t steps = 0;
    /// Of the operator that was charged most at `place`.
    std::vector<model::Numbers> shapes;
  };

  std::map<Waste, Loss> losses;
  std::int64_t longest_gap = 0;
  std::int64_t longest_gap_start = 0;  // From the start of the run.
  std::uint64_t kernels = 0;
  std::uint64_t kernels_in_graphs = 0;
};

}  // namespace warpsight::report
