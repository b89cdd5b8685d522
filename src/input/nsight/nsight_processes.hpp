// The processes of an Nsight Systems export, and what the export says about the session.
#pragma once

#include <map>
#include <set>
#include <string>

#include "input/call_replay.hpp"
#include "input/nsight/database.hpp"
#include "model/cuda_errors.hpp"
#include "model/source.hpp"

namespace warpsight::input {

namespace nsight_table {
inline const std::string kernels = "CUPTI_ACTIVITY_KIND_KERNEL";
inline const std::string copies = "CUPTI_ACTIVITY_KIND_MEMCPY";
inline const std::string memsets = "CUPTI_ACTIVITY_KIND_MEMSET";
inline const std::string calls = "CUPTI_ACTIVITY_KIND_RUNTIME";
inline const std::string whole_graphs = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
inline const std::string memory = "CUDA_GPU_MEMORY_USAGE_EVENTS";
inline const std::string ranges = "NVTX_EVENTS";
inline const std::string strings = "StringIds";
}  // namespace nsight_table

/// A global id packs a machine, a 24-bit pid and a 24-bit thread id.
inline model::ThreadId thread_of(std::uint64_t global_id) {
  return static_cast<model::ThreadId>(global_id & 0xffffffU);
}

struct NsightProcess {
  model::ProcessId id{};
  CallReplay calls;
  /// Calls name no device, so only a process that used just one has errors that belong to it.
  model::DeviceNumber only_device = model::DeviceNumber::none;
  model::ErrorFilter errors;
  std::map<std::uint64_t, model::NameId> domains;
};

class NsightProcesses {
 public:
  /// Announces each process that used CUDA to `sink`.
  NsightProcesses(const Database& database, model::ReadContext& context, model::Sink& sink);

  /// The export's times count from this.
  [[nodiscard]] std::int64_t origin() const { return origin_; }
  /// Null for one that never used CUDA.
  NsightProcess* find(std::uint64_t global_id);

  /// Hands over the batches, and promises that nothing still to come starts before `time`.
  void deliver(std::int64_t time);
  void finish();

 private:
  void describe_devices(std::uint32_t pid, const std::set<std::uint32_t>& used,
                        model::Batch& batch);
  void report_gaps();

  const Database* database_;
  model::Dictionary* dictionary_;
  model::Sink* sink_;
  std::int64_t origin_ = 0;
  std::map<std::uint64_t, NsightProcess> processes_;
};

}  // namespace warpsight::input
