// Events as rows of flat tables. docs/export.md describes the columns, which are public.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "analysis/event_log.hpp"

namespace warpsight::exports {

/// Text belongs to the log, or is static. Equal pointers mean equal text.
using Cell = std::variant<std::monostate, std::int64_t, const std::string*>;

struct EventColumn {
  const char* name;
  bool text = false;
};

struct EventTable {
  std::string name;
  /// Those that follow the columns for the event's process and GPU.
  std::vector<EventColumn> columns;
};

const std::vector<EventTable>& event_tables();
inline const std::vector<EventColumn> process_columns{{"host", true}, {"pid"}, {"rank"}};
inline const std::vector<EventColumn> device_columns{{"device_id"}, {"uuid", true}};

/// The position of the event's table among `event_tables()`.
std::size_t table_of(const analysis::LoggedEvent& event);
/// These append to `row`.
void add_process_cells(const analysis::EventLog& log, std::uint32_t process,
                       std::vector<Cell>& row);
void add_device_cells(const analysis::EventLog& log, std::uint32_t device, std::vector<Cell>& row);
void add_event_cells(analysis::EventLog& log, const analysis::LoggedEvent& event,
                     std::vector<Cell>& row);

}  // namespace warpsight::exports
