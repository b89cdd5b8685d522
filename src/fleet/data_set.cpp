#include "fleet/data_set.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "export/event_tables.hpp"
#include "fleet/parquet_file.hpp"
#include "fleet/stored_captures.hpp"
#include "input/inputs.hpp"

namespace warpsight::fleet {
namespace {

namespace fs = std::filesystem;

struct FlatEvents {
  Schema schema;
  std::vector<exports::EventColumn> columns;
};

const std::map<exports::EventKind, FlatEvents>& flat_events() {
  static const auto tables = [] {
    std::map<exports::EventKind, FlatEvents> all;
    for (const exports::EventTable& table : exports::event_tables()) {
      auto& [schema, columns] = all[table.kind] = {{table.name, {{"path", true}}}, table.columns};
      const auto add = [&into = columns](const auto& more) {
        into.insert(into.end(), more.begin(), more.end());
      };
      add(exports::process_columns());
      add(exports::device_columns());
      if (table.has_site) add(exports::site_columns());
      for (const auto& column : columns) {
        const bool is_taken = column.name == schema.fields.front().name;
        schema.fields.push_back({is_taken ? "range_path" : column.name, column.text});
      }
    }
    return all;
  }();
  return tables;
}

class DataSet {
 public:
  explicit DataSet(fs::path folder) : folder_(std::move(folder)) {}

  void add_job(const fs::path& capture, const std::function<void(const std::string&)>& warn,
               bool with_events) {
    bool is_readable = true;
    read_job(capture, [&](const Schema& schema, Row row) {
      if (&schema == &jobs_schema()) {
        begin_job(std::get<std::int64_t>(row[schema.index_of("start_ns")]));
        is_readable = row[schema.index_of("gpus")] != Value();
        if (!is_readable)
          warn(fmt::format("{}: {}", capture.string(),
                           std::get<std::string_view>(row[schema.index_of("problem")])));
      }
      file_for(schema).add(row);
    });
    if (with_events && is_readable) add_events(capture);
  }

  // A table with no file at all would fail every query that names it.
  void commit(bool with_events) {
    std::vector<const Schema*> schemas;
    for (const Schema& schema : job_schemas()) schemas.push_back(&schema);
    for (const auto& [kind, table] : flat_events()) {
      if (with_events) schemas.push_back(&table.schema);
    }
    for (const Schema* schema : schemas) {
      if (!exists(folder_ / schema->name)) file_for(*schema);
    }
    close_files();
  }

 private:
  void begin_job(std::int64_t start) {
    constexpr std::size_t most_open_files = 200;
    date_ = fmt::format("date={:%Y-%m-%d}", fmt::gmtime(start / 1'000'000'000));
    if (files_.size() > most_open_files) close_files();
  }

  void add_events(const fs::path& capture) {
    exports::EventLog log{input::Inputs({capture})};
    std::vector<Value> row;
    while (const exports::LoggedEvent* event = log.next()) {
      const auto table = flat_events().find(exports::kind_of(event->event));
      if (table == flat_events().end()) continue;
      row = {capture.native()};
      for (const auto& column : table->second.columns)
        row.push_back(exports::value_of(column.cell(log, *event)));
      file_for(table->second.schema).add(row);
    }
  }

  ParquetFile& file_for(const Schema& schema) {
    std::unique_ptr<ParquetFile>& file = files_[{&schema, date_}];
    if (file) return *file;
    const fs::path partition = folder_ / schema.name / date_;
    fs::create_directories(partition);
    file = std::make_unique<ParquetFile>(partition / fmt::format("part-{}.parquet", part_), schema);
    return *file;
  }

  void close_files() {
    for (auto& [key, file] : std::exchange(files_, {})) file->commit();
    ++part_;
  }

  fs::path folder_;
  std::string date_;
  int part_ = 0;
  std::map<std::pair<const Schema*, std::string>, std::unique_ptr<ParquetFile>> files_;
};

}  // namespace

std::uint64_t write_data_set(const std::vector<std::string>& inputs, const fs::path& folder,
                             bool with_events,
                             const std::function<void(const std::string&)>& warn) {
  const fs::path named = folder.has_filename() ? folder : folder.parent_path();
  if (exists(named) && !(is_directory(named) && fs::is_empty(named)))
    fail(ErrorKind::io, "{} already exists. Name a new folder with -o.", named.string());
  const fs::path draft =
      named.parent_path() / fmt::format(".{}.{:x}", named.filename().string(), random_token());
  // It holds what private captures do.
  if (mkdir(draft.c_str(), 0700) != 0) {
    fail(ErrorKind::io, "cannot create {}: {}. Name a place that you can write to.", named.string(),
         errno_text(errno));
  }
  std::uint64_t count = 0;
  std::error_code ignored;
  try {
    DataSet data(draft);
    for_each_capture(inputs, [&](const StoredCapture& capture) {
      data.add_job(capture.path, warn, with_events);
      ++count;
    });
    if (count > 0) data.commit(with_events);
    count > 0 ? fs::rename(draft, named) : void(fs::remove(draft));
  } catch (const std::exception&) {
    fs::remove_all(draft, ignored);
    throw;
  }
  return count;
}

}  // namespace warpsight::fleet
