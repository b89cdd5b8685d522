// Each text, process and GPU is stored once. A view for each kind of event joins them back.
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/scratch_file.hpp"
#include "base/text.hpp"
#include "export/event_tables.hpp"
#include "export/exports.hpp"

namespace warpsight::exports {
namespace {

constexpr const char* fixed_schema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE strings(id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE processes(id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, rank INTEGER, job_id TEXT);
CREATE TABLE devices(id INTEGER PRIMARY KEY, device_id INTEGER, uuid TEXT, name TEXT);
CREATE TABLE gaps(text TEXT NOT NULL);
)";

std::string view_columns(const std::vector<EventColumn>& columns) {
  std::vector<std::string> shown;
  shown.reserve(columns.size());
  for (const EventColumn& column : columns) {
    shown.push_back(
        column.text ? fmt::format("(SELECT text FROM strings WHERE id = e.{0}) AS {0}", column.name)
                    : fmt::format("e.{0} AS {0}", column.name));
  }
  return join(shown, ",\n  ");
}

std::string stored_columns(const std::vector<EventColumn>& columns) {
  std::string stored;
  for (const EventColumn& column : columns)
    stored +=
        fmt::format(",\n  {} INTEGER{}", column.name, column.text ? " REFERENCES strings" : "");
  return stored;
}

std::string schema_of(const EventTable& table) {
  return fmt::format(
      "CREATE TABLE stored_{0}(\n  process INTEGER REFERENCES processes,\n"
      "  device INTEGER REFERENCES devices,\n  site INTEGER REFERENCES stored_sites{1});\n"
      "CREATE VIEW {0} AS SELECT\n  {2},\n  host, pid, rank, device_id, uuid{3}, job_id\nFROM "
      "stored_{0} "
      "AS e\n"
      "JOIN processes ON processes.id = e.process\nLEFT JOIN devices ON devices.id = e.device\n"
      "LEFT JOIN (SELECT e.id AS id,\n  {4}\nFROM stored_sites AS e) AS sites ON sites.id = "
      "e.site;\n",
      table.name, stored_columns(table.columns), view_columns(table.columns),
      table.has_site ? ", file, line, function, backward, stack" : "",
      view_columns(site_columns()));
}

// A site's columns are the same for many events, so they are stored once.
std::string schema_of_sites() {
  return fmt::format("CREATE TABLE stored_sites(id INTEGER PRIMARY KEY{});\n",
                     stored_columns(site_columns()));
}

template <class Id>
Cell key_of(Id id) {
  return std::int64_t{model::number_of(id)};
}

void add_cells(const std::vector<EventColumn>& columns, EventLog& log, const LoggedEvent& event,
               std::vector<Cell>& row) {
  for (const EventColumn& column : columns) row.push_back(column.cell(log, event));
}

class SqliteWriter : SqliteDatabase {
 public:
  SqliteWriter(const std::string& path, std::string name)
      : SqliteDatabase(path, std::move(name), false) {}

  void write(EventLog& log) {
    execute(fixed_schema + schema_of_sites());
    std::map<EventKind, std::pair<const EventTable*, Statement>> inserts;
    for (const EventTable& table : event_tables()) {
      execute(schema_of(table));
      inserts.try_emplace(table.kind, &table,
                          insert_into("stored_" + table.name, table.columns.size() + 3));
    }
    write_context(log);
    const Statement strings = insert_into("strings", 2);
    std::unordered_map<const std::string*, std::int64_t> string_ids;
    std::vector<Cell> row;
    const auto store = [&](const Statement& statement, const std::vector<EventColumn>& columns,
                           const LoggedEvent& event) {
      add_cells(columns, log, event, row);
      for (Cell& cell : row) {
        const auto* text = std::get_if<const std::string*>(&cell);
        if (text == nullptr) continue;
        const auto [entry, added] = string_ids.try_emplace(*text, string_ids.size() + 1);
        if (added) insert(strings, {entry->second, *text});
        cell = entry->second;
      }
      insert(statement, row);
    };
    const Statement sites = insert_into("stored_sites", site_columns().size() + 1);
    std::unordered_set<model::SiteId> stored_sites;
    while (const LoggedEvent* event = log.next()) {
      const auto inserting = inserts.find(kind_of(event->event));
      if (inserting == inserts.end()) continue;
      if (stored_sites.insert(event->site).second) {
        row = {key_of(event->site)};
        store(sites, site_columns(), *event);
      }
      const auto& [table, statement] = inserting->second;
      row = {key_of(event->process),
             event->gpu == resolve::GpuId::none ? Cell() : key_of(event->gpu), key_of(event->site)};
      store(statement, table->columns, *event);
    }
    execute("COMMIT");
  }

 private:
  void insert(const Statement& statement, const std::vector<Cell>& row) {
    values_.clear();
    for (const Cell& cell : row) values_.push_back(value_of(cell));
    run(statement, values_);
  }

  void write_context(EventLog& log) {
    const Statement processes = insert_into("processes", process_columns().size() + 1);
    for (const auto& [id, process] : log.processes) {
      std::vector<Cell> row{key_of(id)};
      add_cells(process_columns(), log, {.process = id}, row);
      insert(processes, row);
    }
    const Statement devices = insert_into("devices", 4);
    for (const resolve::Gpu& gpu : log.gpus) {
      std::vector<Cell> row{key_of(gpu.id)};
      add_cells(device_columns(), log, {.gpu = gpu.id}, row);
      row.push_back(gpu.name ? Cell(&*gpu.name) : Cell());
      if (gpu.used) insert(devices, row);
    }
    const Statement gaps = insert_into("gaps", 1);
    for (const views::WordedGap& gap : log.gaps()) insert(gaps, {&gap.sentence});
  }

  std::vector<Value> values_;
};

}  // namespace

void write_sqlite(EventLog& log, OutputFile& out) {
  if (!out.partial_path().empty()) return SqliteWriter(out.partial_path(), out.name()).write(log);
  ScratchFolder scratch;
  const std::string& path = scratch.reserve("export.sqlite");
  SqliteWriter(path, path).write(log);
  InputFile written(path);
  for (std::string bytes; written.read(1U << 20U, bytes), !bytes.empty();) out.write(bytes);
}

}  // namespace warpsight::exports
