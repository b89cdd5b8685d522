// The export has a table for each kind of event. They are sorted and merged by time here, so that
// ranges can be followed as the recorder follows them, and launches precede their kernels.
#include "input/nsight/nsight_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "input/nsight/nsight_processes.hpp"
#include "input/nsight/nsight_streams.hpp"
#include "model/cuda_calls.hpp"

namespace warpsight::input {
namespace {

using Rows = Database::Rows;

enum NvtxType { nvtx_mark = 34, nvtx_push_pop = 59, nvtx_start_end = 60, nvtx_domain = 75 };
enum NsightMemory { pageable_memory, pinned_memory, device_memory, array_memory, managed_memory };

// Work whose times CUPTI lost has zeros for them, or what is left of zeros less the session's
// start.
const std::string has_no_times = "(start <= 0 AND (end <= 0 AND end <= start OR start < -60e9))";
// It comes after all else, since its launch could be anywhere.
constexpr std::int64_t untimed_turn = std::int64_t{1} << 62;

// Nsight Systems adds kinds of its own to CUPTI's, for the pages of managed memory.
model::Direction direction_of_nsight_copy(std::int64_t kind) {
  enum { managed_to_device = 11, managed_from_device, managed_between_devices };
  if (kind == managed_to_device) return model::Direction::to_device;
  if (kind == managed_from_device) return model::Direction::from_device;
  return kind == managed_between_devices ? model::Direction::peer
                                         : model::direction_of_copy_kind(kind);
}

class NsightEvents {
 public:
  NsightEvents(const Database& database, model::ReadContext& context, model::Sink& sink)
      : database_(&database),
        dictionary_(&context.dictionary),
        processes_(database, context, sink) {}

  void read() {
    std::vector<Cursor> cursors = open_cursors();
    std::erase_if(cursors, [](Cursor& cursor) { return !cursor.advance(); });
    std::int64_t now = 0;
    for (std::size_t events = 1; !cursors.empty(); ++events) {
      const auto next = std::min_element(cursors.begin(), cursors.end(),
                                         [](auto& a, auto& b) { return a.time < b.time; });
      if (next->time != untimed_turn) now = next->time - clock_skew;
      if (events % events_per_delivery == 0) processes_.deliver(instant(now));
      if (NsightProcess* process = processes_.find(next->rows.bits(2))) {
        (this->*next->add)(*process, next->rows);
      }
      if (!next->advance()) cursors.erase(next);
    }
    processes_.finish();
  }

 private:
  // Every query starts with the start, the end and the global id.
  struct Cursor {
    Rows rows;
    void (NsightEvents::*add)(NsightProcess&, const Rows&);
    std::int64_t delay = 0;
    std::int64_t time = 0;

    bool advance() {
      if (!rows.next()) return false;
      time = rows.is_null(0) && delay > 0 ? untimed_turn : rows.number(0) + delay;
      return true;
    }
  };

  std::vector<Cursor> open_cursors() {
    namespace from = nsight_table;
    const auto optional = [this](const std::string& table, const char* column) {
      return database_->column_or_null(table, column);
    };
    const auto work = [&](const std::string& table, const std::string& columns) {
      return database_->select(
          fmt::format("iif({}, NULL, start) AS began, end, globalPid, correlationId, deviceId, "
                      "contextId, streamId, {}, {}",
                      has_no_times, optional(table, "graphNodeId"), columns),
          table, "ORDER BY began NULLS LAST");
    };
    std::vector<Cursor> cursors;
    cursors.push_back(
        {database_->select(
             "start, end, globalTid, eventType, " +
                 database_->columns_or_null(from::ranges, {"text", "textId", "domainId"}),
             from::ranges, "ORDER BY start, eventType != 75, end IS NOT NULL, end DESC"),
         &NsightEvents::add_range});
    cursors.push_back(
        {database_->select("start, end, globalTid, correlationId, nameId, returnValue", from::calls,
                           "ORDER BY start, end DESC"),
         &NsightEvents::add_call});
    // The mangled name gives the same spelling as in our own captures.
    cursors.push_back(
        {work(from::kernels,
              fmt::format(
                  "coalesce({}, demangledName), {}, gridId, gridX, gridY, gridZ, blockX, blockY, "
                  "blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory",
                  optional(from::kernels, "mangledName"), optional(from::kernels, "graphId"))),
         &NsightEvents::add_kernel, clock_skew});
    cursors.push_back(
        {work(from::copies,
              "bytes, copyKind, " +
                  database_->columns_or_null(from::copies, {"srcKind", "dstKind", "copyCount",
                                                            "migrationCause", "virtualAddress"})),
         &NsightEvents::add_copy, clock_skew});
    cursors.push_back({work(from::memsets, "bytes"), &NsightEvents::add_memset, clock_skew});
    cursors.push_back(
        {database_->select(
             "start, NULL, globalPid, deviceId, address, bytes, memKind, memoryOperationType",
             from::memory, "ORDER BY start"),
         &NsightEvents::add_memory, clock_skew});
    for (const char* table : {"CUDA_UM_CPU_PAGE_FAULT_EVENTS", "CUDA_UM_GPU_PAGE_FAULT_EVENTS"}) {
      const std::string columns = database_->columns_or_null(
          table, {"start", "end", "globalPid", "deviceId", "address", "numberOfPageFaults"});
      cursors.push_back({database_->select(columns, table, "WHERE start > 0 ORDER BY start"),
                         &NsightEvents::add_page_fault, clock_skew});
    }
    cursors.push_back({nsight_waits(*database_), &NsightEvents::add_wait, -StatedWait::lead});
    return cursors;
  }

  [[nodiscard]] std::int64_t instant(std::int64_t time) const { return processes_.origin() + time; }

  static std::int64_t duration_of(const Rows& row) {
    return row.is_null(0) || row.is_null(1)
               ? model::no_value
               : std::max(row.number(1) - row.number(0), model::no_value);
  }

  model::NameId string_at(const Rows& row, int column) {
    const auto [entry, added] = strings_.try_emplace(row.number(column));
    if (added) {
      auto found = database_->select("value", nsight_table::strings,
                                     fmt::format("WHERE id = {}", entry->first));
      if (found.next()) entry->second = dictionary_->intern(found.text(0));
    }
    return entry->second;
  }

  model::NameId range_name_at(const Rows& row, int column) {
    constexpr std::size_t max_cached = 64 << 10;
    if (range_names_.size() == max_cached) range_names_.clear();
    const auto [entry, added] = range_names_.try_emplace(row.number(column));
    if (added) {
      auto found = database_->select("value", nsight_table::strings,
                                     fmt::format("WHERE id = {}", entry->first));
      if (found.next()) entry->second = dictionary_->intern_range_name(found.text(0));
    }
    return entry->second;
  }

  void add_range(NsightProcess& process, const Rows& row) {
    const std::int64_t type = row.number(3);
    model::NameId name =
        row.is_null(5) ? dictionary_->intern_range_name(row.text(4)) : range_name_at(row, 5);
    if (name == model::NameId::none) name = dictionary_->intern("(unnamed)");
    model::NameId& domain = process.domains[row.bits(6)];
    const model::ThreadId thread = thread_of(row.bits(2));
    const std::int64_t start = instant(row.number(0));
    if (type == nvtx_domain) {
      domain = name;
    } else if (type == nvtx_mark) {
      process.calls.add_mark(thread, domain, name, start);
    } else if (type == nvtx_push_pop || type == nvtx_start_end) {
      process.calls.add_range(thread, domain, name, start, duration_of(row));
    }
  }

  void add_call(NsightProcess& process, const Rows& row) {
    const auto [known, added] = calls_.try_emplace(row.number(4));
    if (added) {
      const std::string_view plain = model::plain_call_name(dictionary_->text(string_at(row, 4)));
      known->second = {plain, dictionary_->intern(plain), model::role_of_call(plain)};
    }
    const auto& [name, api, role] = known->second;
    const model::Call call{.start = instant(row.number(0)),
                           .duration = std::max<std::int64_t>(duration_of(row), 0),
                           .correlation = row.id<model::Correlation>(3),
                           .thread = thread_of(row.bits(2)),
                           .api = api,
                           .result = row.id(5),
                           .role = role};
    const bool outermost = process.calls.add_call(call, name);
    const bool watched = role != model::CallRole::other || model::is_fatal_error(call.result);
    if (outermost && watched && process.errors.is_new(name, call.result)) {
      process.calls.batch.failures.push_back(
          {.time = call.start + call.duration,
           .thread = call.thread,
           .device = role == model::CallRole::select_device ? model::DeviceNumber::none
                                                            : process.only_device,
           .code = call.result,
           .api = api,
           .name = dictionary_->intern(model::error_name(name, call.result)),
           .site = process.calls.site_of(call.thread),
           .fatal = model::is_fatal_error(call.result)});
    }
  }

  [[nodiscard]] model::GpuWork work_at(const Rows& row) const {
    return {instant(row.number(0)),        duration_of(row),
            row.id<model::Correlation>(3), row.id<model::DeviceNumber>(4),
            row.id<model::ContextId>(5),   row.id<model::StreamId>(6),
            model::NodeId{row.bits(7)}};
  }

  void add_kernel(NsightProcess& process, const Rows& row) {
    process.calls.add_kernel({work_at(row), string_at(row, 8), row.id(9), row.bits(10), row.id(11),
                              row.id(12), row.id(13), row.id(14), row.id(15), row.id(16), 0, 0, 0,
                              row.id(17), row.id(18), row.id(19)});
  }

  void add_copy(NsightProcess& process, const Rows& row) {
    const auto is_pageable = [&](int column) {
      return !row.is_null(column) && row.number(column) == pageable_memory;
    };
    const model::Direction direction = direction_of_nsight_copy(row.number(9));
    const bool migration = direction != model::direction_of_copy_kind(row.number(9));
    process.calls.batch.copies.push_back(
        {work_at(row), row.bits(8), std::max<std::uint64_t>(row.bits(12), 1), direction,
         !migration && (is_pageable(10) || is_pageable(11)), false, row.is_null(8),
         migration ? model::migration_of_cause(row.number(13)) : model::Migration::none,
         row.bits(14)});
  }

  void add_page_fault(NsightProcess& process, const Rows& row) {
    const bool is_hosts = row.is_null(3) || duration_of(row) < 0;
    process.calls.batch.page_faults.push_back(
        {instant(row.number(0)), is_hosts ? model::no_value : duration_of(row),
         is_hosts ? model::DeviceNumber::none : row.id<model::DeviceNumber>(3), row.bits(4),
         std::max<std::uint64_t>(row.id(5), 1)});
  }

  void add_memset(NsightProcess& process, const Rows& row) {
    process.calls.batch.memsets.push_back({work_at(row), row.bits(8), false, row.is_null(8)});
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): a cursor points to it.
  void add_wait(NsightProcess& process, const Rows& row) {
    process.calls.add_wait(nsight_wait_at(row));
  }

  void add_memory(NsightProcess& process, const Rows& row) {
    const std::int64_t kind = row.number(6);
    if (kind < pinned_memory || kind > managed_memory) return;
    using enum model::MemoryKind;
    const bool release = row.number(7) != 0;
    process.calls.batch.memory.push_back({instant(row.number(0)),
                                          release ? -row.number(5) : row.number(5),
                                          row.bits(4),
                                          row.id<model::DeviceNumber>(3),
                                          {},
                                          kind == pinned_memory    ? pinned
                                          : kind == managed_memory ? managed
                                                                   : device});
  }

  const Database* database_;
  model::Dictionary* dictionary_;
  NsightProcesses processes_;
  std::unordered_map<std::int64_t, model::NameId> strings_;
  std::unordered_map<std::int64_t, model::NameId> range_names_;
  std::unordered_map<std::int64_t, std::tuple<std::string_view, model::NameId, model::CallRole>>
      calls_;
};

}  // namespace

void read_nsight_export(const Database& database, model::ReadContext& context, model::Sink& sink) {
  NsightEvents(database, context, sink).read();
}

}  // namespace warpsight::input
