// What a recording loses where a check of PyTorch fails. Captures store the names of both.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsight::model {

enum class TorchFeature : std::uint8_t {
  forward_lines,
  backward_callers,
  operators,
  shapes,
  /// Shapes outside the steps in which all operators are followed.
  later_shapes,
  tensors,
  /// With the steps and the collectives that are known from them.
  ranges,
};

enum class TorchCheck : std::uint8_t {
  loading,
  running_backward,
  node_functions,
  node_layout,
  backward_start,
  task_layout,
  callbacks,
  callback_search,
  input_layout,
  input_tensors,
  device_layout,
  allocator_reports,
  redirection,
};

std::string_view name_of(TorchFeature feature);
std::string_view name_of(TorchCheck check);

struct TorchShortfall {
  std::vector<TorchFeature> lost;
  TorchCheck failed{};
};

/// The detail of a `torch_check_failed` remark, or empty if nothing is lost. Its fields are the
/// version, the failed checks, the lost features, and the loader's `error`.
/// Without `lines`, only ranges were wanted.
std::string shortfall_detail(std::string_view version, std::span<const TorchShortfall> shortfalls,
                             bool lines = true, std::string_view error = {});

}  // namespace warpsight::model
