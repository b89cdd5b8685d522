// Events as rows of flat tables. docs/export.md describes the columns, which are public.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "export/event_log.hpp"
#include "export/sqlite_database.hpp"

namespace warpsight::exports {

/// Text belongs to the log, or is static. Equal pointers mean equal text.
using Cell = std::variant<std::monostate, std::int64_t, const std::string*>;

inline Value value_of(const Cell& cell) {
  if (const auto* text = std::get_if<const std::string*>(&cell)) return std::string_view(**text);
  const auto* number = std::get_if<std::int64_t>(&cell);
  return number != nullptr ? Value(*number) : Value();
}

struct EventColumn {
  const char* name;
  bool text = false;
  std::function<Cell(EventLog&, const LoggedEvent&)> cell;
  /// Its texts are long and few, so each should be stored once.
  bool repeats = false;
};

struct EventTable {
  std::string name;
  EventKind kind{};
  std::vector<EventColumn> columns;
  /// Whether its events come from a line of the program.
  bool has_site = false;
};

const std::vector<EventTable>& event_tables();
/// Every table has these too, after its own. They read only the event's process, and its GPU.
const std::vector<EventColumn>& process_columns();
const std::vector<EventColumn>& device_columns();

/// A table whose events have a site has these last.
const std::vector<EventColumn>& site_columns();

}  // namespace warpsight::exports
