#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace warpsight::exports {

using Value = std::variant<std::monostate, std::int64_t, std::string_view>;

/// Every member throws Error where SQLite fails.
class SqliteDatabase {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  /// An empty path gives a temporary one. `name` is for messages.
  SqliteDatabase(const std::string& path, std::string name, bool is_shared);

  void execute(const std::string& sql);
  Statement prepare(const std::string& sql);
  Statement insert_into(const std::string& table, std::size_t columns);
  void run(const Statement& statement, std::span<const Value> values);
  void bind(const Statement& statement, std::span<const Value> values);
  /// False after the last row. Texts are valid until the next call.
  bool next(const Statement& statement, std::vector<Value>& row);

 private:
  void check(bool fine) const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace warpsight::exports
