#include "input/nsight/database.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"

namespace warpsight::input {
namespace {

std::string uri_of(const std::filesystem::path& path) {
  std::string uri = "file:";
  for (const char letter : std::filesystem::absolute(path).string()) {
    uri += fmt::format("%{:02x}", static_cast<unsigned char>(letter));
  }
  return uri;
}

// The changes that SQLite has not yet folded into the file, or must take out of it again.
std::vector<std::string> pending_logs(const std::filesystem::path& path) {
  std::vector<std::string> endings;
  for (const char* ending : {"-wal", "-journal"}) {
    std::error_code absent;
    const auto size = file_size(std::filesystem::canonical(path) += ending, absent);
    if (!absent && size > 0) endings.emplace_back(ending);
  }
  return endings;
}

}  // namespace

// SQLite needs to seek, and to write where it has a log to apply. Either way it gets a copy.
std::filesystem::path Database::copy_if_needed(const std::filesystem::path& path) {
  InputFile file(path);
  const std::vector<std::string> logs = pending_logs(path);
  if (!file.compressed() && logs.empty()) return path;
  const std::string& copy = scratch_.emplace().unpack(file, name_, "export");
  for (const std::string& ending : logs) {
    InputFile log(std::filesystem::canonical(path) += ending);
    scratch_->unpack(log, name_ + ending, "export" + ending);
  }
  scratch_->reserve("export-shm");
  return copy;
}

Database::Database(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)), connection_(nullptr, sqlite3_close) {
  const std::filesystem::path plain = copy_if_needed(path);
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2((uri_of(plain) + (scratch_ ? "" : "?immutable=1")).c_str(), &opened,
                      (scratch_ ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_URI |
                          SQLITE_OPEN_NOMUTEX,
                      nullptr);
  connection_.reset(opened);
  if (result != SQLITE_OK) refuse();
  sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  for (Rows rows = query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
       rows.next();) {
    tables_.emplace(rows.text(0));
  }
  if (scratch_) query("PRAGMA wal_checkpoint").next();
  // SQLite reads the missing end of a last page as zeros, without a word.
  Rows size = query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
  if (size.next() && size.bits(0) > std::filesystem::file_size(plain)) {
    fail(ErrorKind::bad_input, "{} is a cut SQLite file. Copy or export it again.", name_);
  }
}

void Database::refuse() const {
  const int code = sqlite3_errcode(connection_.get());
  const char* message = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_FULL) {
    fail(ErrorKind::io, "sorting {} filled the disk. Set TMPDIR to a folder with room.", name_);
  }
  fail(ErrorKind::bad_input, "{} is {} ({}). Copy or export it again.", name_,
       code == SQLITE_ERROR ? "not laid out as Nsight Systems exports"
                            : "a cut or damaged SQLite file",
       message);
}

Database::Rows Database::query(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    refuse();
  return {*this, statement};
}

Database::Rows Database::select(const std::string& columns, const std::string& table,
                                const std::string& rest) const {
  return has(table) ? query(fmt::format("SELECT {} FROM {} {}", columns, table, rest)) : no_rows();
}

std::string Database::column_or_null(const std::string& table, const std::string& column) const {
  const auto sql =
      fmt::format("SELECT 1 FROM pragma_table_info('{}') WHERE name = '{}'", table, column);
  return has(table) && query(sql).next() ? column : "NULL";
}

std::string Database::columns_or_null(const std::string& table,
                                      std::initializer_list<const char*> columns) const {
  std::vector<std::string> found;
  for (const char* column : columns) found.push_back(column_or_null(table, column));
  return join(found, ", ");
}

bool Database::has(const std::string& table, std::initializer_list<const char*> columns) const {
  return std::ranges::all_of(
      columns, [&](const char* column) { return column_or_null(table, column) == column; });
}

Database::Rows Database::select_if_there(std::initializer_list<const char*> columns,
                                         const std::string& table, const std::string& rest) const {
  return has(table, columns) ? select(columns_or_null(table, columns), table, rest) : no_rows();
}

Database::Rows::Rows(const Database& database, sqlite3_stmt* statement)
    : database_(&database), statement_(statement, sqlite3_finalize) {}

bool Database::Rows::next() {
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_->refuse();
  return result == SQLITE_ROW;
}

bool Database::Rows::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::uint64_t Database::Rows::bits(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

std::int64_t Database::Rows::number(int column) const {
  constexpr std::int64_t limit = std::int64_t{1} << 61;
  return std::clamp(static_cast<std::int64_t>(bits(column)), -limit, limit - 1);
}

std::string_view Database::Rows::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  return {text, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

}  // namespace warpsight::input
