#include "export/sqlite_database.hpp"

#include <sqlite3.h>

#include <filesystem>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::exports {

SqliteDatabase::SqliteDatabase(const std::string& path, std::string name, bool is_shared)
    : name_(std::move(name)), connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  // With no "file:" at its start, a name is never read as a URI.
  const int result =
      sqlite3_open_v2(path.empty() ? "" : std::filesystem::absolute(path).c_str(), &opened,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                      is_shared ? nullptr : "unix-none");
  connection_.reset(opened);
  check(result == SQLITE_OK);
}

void SqliteDatabase::check(bool fine) const {
  if (fine) return;
  fail(ErrorKind::io, "cannot write {}: {}. Choose another place.", name_,
       sqlite3_errmsg(connection_.get()));
}

void SqliteDatabase::execute(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
}

SqliteDatabase::Statement SqliteDatabase::prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) == SQLITE_OK);
  return {statement, sqlite3_finalize};
}

SqliteDatabase::Statement SqliteDatabase::insert_into(const std::string& table,
                                                      std::size_t columns) {
  return prepare(fmt::format("INSERT INTO {} VALUES({})", table,
                             join(std::vector<std::string>(columns, "?"), ",")));
}

void SqliteDatabase::bind(const Statement& statement, std::span<const Value> values) {
  sqlite3_reset(statement.get());
  int column = 0;
  for (const Value& value : values) {
    ++column;
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      check(sqlite3_bind_int64(statement.get(), column, *number) == SQLITE_OK);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      check(sqlite3_bind_text64(statement.get(), column, text->data(), text->size(), nullptr,
                                SQLITE_UTF8) == SQLITE_OK);
    } else {
      check(sqlite3_bind_null(statement.get(), column) == SQLITE_OK);
    }
  }
}

void SqliteDatabase::run(const Statement& statement, std::span<const Value> values) {
  bind(statement, values);
  check(sqlite3_step(statement.get()) == SQLITE_DONE);
}

bool SqliteDatabase::next(const Statement& statement, std::vector<Value>& row) {
  const int result = sqlite3_step(statement.get());
  check(result == SQLITE_ROW || result == SQLITE_DONE);
  row.clear();
  for (int column = 0; column < sqlite3_data_count(statement.get()); ++column) {
    const int type = sqlite3_column_type(statement.get(), column);
    if (type == SQLITE_NULL) {
      row.emplace_back();
    } else if (type == SQLITE_TEXT) {
      const auto* text =
          reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
      row.emplace_back(std::string_view(text, sqlite3_column_bytes(statement.get(), column)));
    } else {
      row.emplace_back(std::int64_t{sqlite3_column_int64(statement.get(), column)});
    }
  }
  return result == SQLITE_ROW;
}

}  // namespace warpsight::exports
