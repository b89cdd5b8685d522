#include "input/nsight/nsight_processes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "input/nsight/nsight_streams.hpp"

namespace warpsight::input {
namespace {

namespace table = nsight_table;

std::uint64_t process_key(std::uint64_t global_id) { return global_id >> 24U; }

std::map<std::uint64_t, std::set<std::uint32_t>> devices_by_process(const Database& database) {
  std::map<std::uint64_t, std::set<std::uint32_t>> devices;
  for (const auto& name : {table::kernels, table::copies, table::memsets, table::memory}) {
    for (auto rows = database.select("DISTINCT globalPid, deviceId", name); rows.next();) {
      devices[process_key(rows.bits(0))].insert(rows.id(1));
    }
  }
  for (auto rows = database.select("DISTINCT globalTid", table::calls); rows.next();) {
    devices[process_key(rows.bits(0))];
  }
  return devices;
}

// nvidia-smi counts GPUs in the order of their buses, and the export's ids are in any order.
std::uint32_t index_of_gpu(const Database& database, std::uint32_t id) {
  const std::string gpus = "TARGET_INFO_GPU";
  auto rows =
      database.select(database.columns_or_null(gpus, {"id", "busLocation"}), gpus, "ORDER BY 2, 1");
  for (std::uint32_t index = 0; rows.next(); ++index) {
    if (rows.id(0) == id && !rows.is_null(1)) return index;
  }
  return id;
}

// Its name, its UUID and its multiprocessors. Until 2021, CUDA's GPUs had a table of their own.
Database::Rows gpu_of_export(const Database& database, std::uint32_t ordinal,
                             std::optional<std::int64_t> id) {
  const std::string gpus = "TARGET_INFO_GPU";
  const std::string older = "TARGET_INFO_CUDA_GPU";
  if (database.has(older) && database.column_or_null(gpus, "smCount") == "NULL") {
    return database.select(
        database.columns_or_null(older, {"name", "uuid", "numMultiprocessors"}), older,
        fmt::format("WHERE {} = {}", database.column_or_null(older, "deviceId"), ordinal));
  }
  return database.select(
      database.columns_or_null(gpus, {"name", "uuid", "smCount"}), gpus,
      id ? fmt::format("WHERE id = {}", *id)
         : fmt::format("WHERE coalesce({}) = {}",
                       database.columns_or_null(gpus, {"cuDevice", "id", "deviceId"}), ordinal));
}

}  // namespace

NsightProcesses::NsightProcesses(const Database& database, model::ReadContext& context,
                                 model::Sink& sink)
    : database_(&database), dictionary_(&context.dictionary), sink_(&sink) {
  if (auto start = database.select_if_there({"utcEpochNs"}, "TARGET_INFO_SESSION_START_TIME");
      start.next()) {
    origin_ = std::max<std::int64_t>(start.number(0), 0);
  }
  model::Process process{
      .origin = origin_, .tells_captured_launches = false, .marks_doubtful_launches = true};
  if (auto host = database.select_if_there({"value", "name"}, "TARGET_INFO_SYSTEM_ENV",
                                           "WHERE name = 'Hostname'");
      host.next()) {
    process.host = host.text(0);
  }
  // Its memory events leave out cuMemCreate, so with that they would give too low a peak.
  process.sees_allocations =
      database.has(table::memory) &&
      !database.select("1", table::strings, "WHERE value = 'cuMemCreate'").next();
  const bool any_failure =
      database.select("1", table::calls, "WHERE returnValue NOT IN (0, 600)").next();
  for (const auto& [key, used] : devices_by_process(database)) {
    process.pid = number_of(thread_of(key));
    process.sees_failures = database.has(table::calls) && (used.size() == 1 || !any_failure);
    NsightProcess added{
        context.next_process(),
        {*dictionary_, thread_of(key)},
        used.size() == 1 ? model::DeviceNumber{*used.begin()} : model::DeviceNumber::none};
    added.calls.traces_graph_nodes = !database.select("1", table::whole_graphs).next();
    describe_devices(process.pid, used, added.calls.batch);
    added.calls.batch.streams = nsight_streams_of(database, process.pid);
    sink.begin_process(added.id, process);
    processes_.emplace(key, std::move(added));
  }
}

// An event's deviceId is its process's CUDA ordinal, and the table of GPUs has numbers of its own.
void NsightProcesses::describe_devices(std::uint32_t pid, const std::set<std::uint32_t>& used,
                                       model::Batch& batch) {
  for (const std::uint32_t ordinal : used) {
    model::DeviceInfo& info =
        batch.devices.emplace_back(model::DeviceInfo{model::DeviceNumber{ordinal}, ordinal});
    auto mapped =
        database_->select_if_there({"gpuId", "pid", "cudaId"}, "TARGET_INFO_CUDA_DEVICE",
                                   fmt::format("WHERE pid = {} AND cudaId = {}", pid, ordinal));
    const bool is_mapped = mapped.next();
    auto gpu = gpu_of_export(*database_, ordinal,
                             is_mapped ? std::optional(mapped.number(0)) : std::nullopt);
    if (is_mapped) info.shown_id = index_of_gpu(*database_, mapped.id(0));
    if (!gpu.next()) continue;
    info.name = dictionary_->intern(gpu.text(0));
    if (!gpu.text(1).empty()) info.uuid = dictionary_->intern("GPU-" + lower_case(gpu.text(1)));
    if (!gpu.is_null(2)) info.multiprocessors = gpu.id(2);
  }
}

NsightProcess* NsightProcesses::find(std::uint64_t global_id) {
  const auto found = processes_.find(process_key(global_id));
  return found == processes_.end() ? nullptr : &found->second;
}

void NsightProcesses::deliver(std::int64_t time) {
  std::int64_t settled = time;
  for (auto& [key, process] : processes_) {
    settled = std::min(settled, process.calls.release_kernels(time));
    sink_->consume(process.id, process.calls.batch);
    process.calls.batch.clear();
  }
  for (auto& [key, process] : processes_) sink_->settle(process.id, settled);
}

void NsightProcesses::report_gaps() {
  const std::string length =
      fmt::format("max({} - start, 0)", database_->column_or_null(table::whole_graphs, "end"));
  auto graphs = database_->select("count(*), total(" + length + ")", table::whole_graphs);
  if (graphs.next() && graphs.bits(0) > 0) {
    sink_->gap({.kind = model::GapKind::whole_graphs,
                .count = graphs.bits(0),
                .position = graphs.number(1)});
  }
  if (processes_.empty()) sink_->gap({model::GapKind::no_cuda_events});
  const char* about_lost_events =
      "WHERE severity IN (2, 3) AND text LIKE '%CUDA%' AND (text LIKE 'Not all%' OR text LIKE "
      "'%dropped%' OR text LIKE '%lost%') GROUP BY text ORDER BY min(rowid)";
  for (auto rows =
           database_->select_if_there({"text", "severity"}, "DIAGNOSTIC_EVENT", about_lost_events);
       rows.next();) {
    sink_->gap({.kind = model::GapKind::profiler_warning, .detail = std::string(rows.text(0))});
  }
}

void NsightProcesses::finish() {
  auto session = database_->select_if_there({"duration"}, "ANALYSIS_DETAILS");
  model::ProcessEnd end;
  if (session.next()) end.time = origin_ + session.number(0);
  for (auto& [key, process] : processes_) {
    process.calls.finish();
    sink_->consume(process.id, process.calls.batch);
  }
  for (auto& [key, process] : processes_) sink_->end_process(process.id, end);
  report_gaps();
}

}  // namespace warpsight::input
