#include "input/nsight/nsight_streams.hpp"

#include <fmt/format.h>

#include "model/stream_orders.hpp"

namespace warpsight::input {
namespace {

enum NsightStreamFlag { blocking_stream = 1, non_blocking_stream, null_stream };

// Releases from 2025 on number each record of an event. Before, only its context tells events
// apart.
std::string record_key(const Database& database, const std::string& table) {
  return fmt::format("iif({0} BETWEEN 1 AND 0xfffffffe, {0}, -1 - contextId)",
                     database.column_or_null(table, "eventSyncId"));
}

}  // namespace

std::vector<model::StreamInfo> nsight_streams_of(const Database& database, std::uint32_t pid) {
  using enum model::StreamOrder;
  model::StreamOrders orders;
  const std::string own = fmt::format("WHERE processId = {}", pid);
  if (const std::string table = "TARGET_INFO_CUDA_STREAM";
      database.has(table, {"streamId", "flag", "processId"})) {
    for (auto rows = database.select("streamId, flag", table, own); rows.next();) {
      const std::int64_t flag = rows.number(1);
      if (flag < blocking_stream || flag > null_stream) continue;
      orders.add({rows.id<model::StreamId>(0), flag == null_stream       ? legacy
                                               : flag == blocking_stream ? blocking
                                                                         : independent});
    }
  }
  for (const auto& [table, column] : {std::pair("TARGET_INFO_CUDA_NULL_STREAM", "streamId"),
                                      std::pair("TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId")}) {
    if (!database.has(table, {column, "processId"})) continue;
    for (auto rows = database.select(column, table, own); rows.next();)
      orders.add({rows.id<model::StreamId>(0), legacy});
  }
  std::vector<model::StreamInfo> streams;
  orders.append_to(streams);
  return streams;
}

// `syncType` is not read, since its numbers have not always matched the export's own names for
// them. The call says what kind of wait it is.
//
// Records have no time on the host, so each wait takes the latest one by correlation id. That is a
// running maximum of the id and the stream, packed into one number.
Database::Rows nsight_waits(const Database& database) {
  const std::string waits = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
  const std::string records = "CUPTI_ACTIVITY_KIND_CUDA_EVENT";
  const auto is_usable = [&](const std::string& table) {
    return database.has(table, {"globalPid", "correlationId", "contextId", "streamId", "eventId"});
  };
  if (!is_usable(waits) || !database.has(waits, {"start"})) return database.no_rows();
  std::string both = fmt::format(
      "SELECT start, globalPid, correlationId, contextId, streamId, eventId, {} AS key, NULL AS "
      "place FROM {}",
      record_key(database, waits), waits);
  if (is_usable(records)) {
    both += fmt::format(
        " UNION ALL SELECT NULL, globalPid, correlationId, NULL, NULL, eventId, {}, correlationId "
        "<< 31 | (streamId & 0x7fffffff) FROM {}",
        record_key(database, records), records);
  }
  return database.query(fmt::format(
      "SELECT start, NULL, globalPid, correlationId, contextId, streamId, latest & 0x7fffffff, "
      "latest >> 31 FROM (SELECT *, max(place) OVER (PARTITION BY globalPid, eventId, key ORDER BY "
      "correlationId ROWS UNBOUNDED PRECEDING) AS latest FROM ({})) WHERE start IS NOT NULL ORDER "
      "BY start",
      both));
}

StatedWait nsight_wait_at(const Database::Rows& row) {
  return {row.id<model::Correlation>(3), row.id<model::ContextId>(4),
          row.is_null(5) ? model::StreamId::none : row.id<model::StreamId>(5),
          row.is_null(6) ? model::StreamId::none : row.id<model::StreamId>(6),
          row.id<model::Correlation>(7)};
}

}  // namespace warpsight::input
