#include "fleet/job_list.hpp"

#include <sys/stat.h>

#include <array>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "capture/build_mark.hpp"
#include "fleet/stored_captures.hpp"

namespace warpsight::fleet {
namespace {

namespace fs = std::filesystem;

// Empty where the user has no place for it.
std::string cache_path() {
  const auto home = environment_value("HOME");
  const fs::path caches =
      environment_value("XDG_CACHE_HOME").value_or(home ? *home + "/.cache" : "");
  if (caches.empty()) return {};
  std::error_code ignored;
  fs::create_directories(caches, ignored);
  mkdir((caches / "warpsight").c_str(), 0700);  // It tells of other users' jobs.
  return caches / "warpsight" / "jobs.sqlite";
}

std::string table_of(const Schema& schema) {
  std::string columns;
  for (const Field& field : schema.fields)
    columns += fmt::format("{}{}", columns.empty() ? "" : ",", field.name);
  return fmt::format("CREATE TABLE {0}({1}); CREATE INDEX {0}_paths ON {0}(path);", schema.name,
                     columns);
}

}  // namespace

JobList::JobList(const std::vector<std::string>& folders,
                 const std::function<void(std::uint64_t)>& progress) {
  const std::string cache = cache_path();
  try {
    open(cache);
    list(folders, progress);
  } catch (const Error&) {
    // The cache is damaged, read-only or busy. If a folder was at fault, it is so again.
    open({});
    list(folders, progress);
    std::error_code ignored;
    fs::remove(cache, ignored);
  }
}

void JobList::open(const std::string& path) {
  auto& database = database_.emplace(path, path.empty() ? "a temporary file" : path, true);
  database.execute("PRAGMA busy_timeout = 30000; PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
  const auto build = static_cast<std::int32_t>(
      std::hash<std::string>()(capture::build_mark({}, "/proc/self/exe")) | 1U);
  bool is_current = false;
  query("PRAGMA user_version", [&](Row row) { is_current = row[0] == Value(build); });
  if (!is_current) {
    database.execute(fmt::format(
        "DROP TABLE IF EXISTS jobs; DROP TABLE IF EXISTS waste; DROP TABLE IF EXISTS known;"
        "CREATE TABLE known(path PRIMARY KEY, fingerprint); {}{} PRAGMA user_version = {}",
        table_of(jobs_schema()), table_of(waste_schema()), build));
  }
  database.execute("CREATE TEMP TABLE listed(path PRIMARY KEY); COMMIT");
}

void JobList::list(const std::vector<std::string>& folders,
                   const std::function<void(std::uint64_t)>& progress) {
  exports::SqliteDatabase& database = *database_;
  const auto list = database.prepare("INSERT OR IGNORE INTO listed VALUES(?)");
  const auto look_up = database.prepare("SELECT 1 FROM known WHERE path = ? AND fingerprint = ?");
  const auto remember = database.prepare("INSERT OR REPLACE INTO known VALUES(?, ?)");
  const auto add_job = database.insert_into("jobs", jobs_schema().fields.size());
  const auto add_waste = database.insert_into("waste", waste_schema().fields.size());
  const std::array deletions{database.prepare("DELETE FROM jobs WHERE path = ?"),
                             database.prepare("DELETE FROM waste WHERE path = ?"),
                             database.prepare("DELETE FROM known WHERE path = ?")};
  const auto forget = [&](Row path) {
    for (const auto& deletion : deletions) database.run(deletion, path);
  };
  std::uint64_t count = 0;
  std::vector<Value> found;
  database.execute("BEGIN IMMEDIATE");
  for_each_capture(folders, [&](const StoredCapture& capture) {
    std::array<Value, 2> key{capture.path.native(), static_cast<std::int64_t>(capture.fingerprint)};
    const Row path = Row(key).first(1);
    ++count;
    database.run(list, path);
    database.bind(look_up, key);
    if (database.next(look_up, found) && !database.next(look_up, found)) return;
    progress(count);
    forget(path);
    read_job(capture.path, [&](const Schema& schema, Row row) {
      if (&schema == &waste_schema()) database.run(add_waste, row);
      if (&schema != &jobs_schema()) return;
      database.run(add_job, row);
      // These two can change with no change to the files.
      const Value& status = row[schema.index_of("status")];
      if (status == Value("running") || status == Value("private")) key[1] = {};
    });
    database.run(remember, key);
    database.execute("COMMIT; BEGIN IMMEDIATE");  // An interrupted first reading is not lost.
  });
  query("SELECT path FROM known WHERE path NOT IN listed ORDER BY random() LIMIT 1000",
        [&](Row path) {
          std::error_code ignored;
          if (!fs::exists(std::get<std::string_view>(path[0]), ignored)) forget(path);
        });
  database.execute("COMMIT");
}

void JobList::query(const std::string& sql, const Visit& visit) {
  const auto statement = database_->prepare(sql);
  for (std::vector<Value> row; database_->next(statement, row);) visit(row);
}

void JobList::for_each_job(const Visit& visit) {
  query("SELECT * FROM jobs WHERE path IN listed ORDER BY wasted_time_ns DESC, status, path",
        visit);
}

void JobList::for_each_user(const Visit& visit) {
  query(
      "SELECT user, count(*), sum(gpu_time_ns), sum(wasted_time_ns) FROM jobs WHERE path IN listed "
      "AND status != 'private' GROUP BY 1 ORDER BY 4 DESC, 1",
      visit);
}

void JobList::for_each_cause(const Visit& visit) {
  query(
      "SELECT cause, count(*), sum(wasted_time_ns) FROM waste WHERE path IN listed GROUP BY 1 "
      "ORDER BY 3 DESC, 1",
      visit);
}

}  // namespace warpsight::fleet
