#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/scratch_file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsight::input {

/// Someone else's SQLite file, compressed or not, opened so that nothing in or beside it can
/// change. Every member throws Error where the file is damaged.
class Database {
 public:
  class Rows {
   public:
    /// Moves to the next row, and says whether there is one.
    bool next();
    [[nodiscard]] bool is_null(int column) const;
    /// Kept within 2^61 of zero, so that adding a few cannot overflow.
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::uint64_t bits(int column) const;
    template <class Id = std::uint32_t>
    [[nodiscard]] Id id(int column) const {
      return static_cast<Id>(static_cast<std::uint32_t>(bits(column)));
    }
    /// Valid until `next`.
    [[nodiscard]] std::string_view text(int column) const;

   private:
    friend class Database;
    Rows(const Database& database, sqlite3_stmt* statement);
    const Database* database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  static constexpr std::string_view magic{"SQLite format 3\0", 16};

  /// Messages call it `name`.
  Database(const std::filesystem::path& path, std::string name);

  /// Only stored tables count: a view could run for ever.
  [[nodiscard]] bool has(const std::string& table) const { return tables_.contains(table); }
  /// The column's name, or NULL where this release of the file's writer has no such column.
  [[nodiscard]] std::string column_or_null(const std::string& table,
                                           const std::string& column) const;
  [[nodiscard]] std::string columns_or_null(const std::string& table,
                                            std::initializer_list<const char*> columns) const;
  /// `SELECT columns FROM table rest`, which has no rows where the table is absent.
  [[nodiscard]] Rows select(const std::string& columns, const std::string& table,
                            const std::string& rest = {}) const;
  /// The same, with no rows either where the table lacks one of the columns.
  [[nodiscard]] Rows select_if_there(std::initializer_list<const char*> columns,
                                     const std::string& table, const std::string& rest = {}) const;
  [[nodiscard]] bool has(const std::string& table,
                         std::initializer_list<const char*> columns) const;
  /// Its tables must be ones that it `has`.
  [[nodiscard]] Rows query(const std::string& sql) const;
  [[nodiscard]] Rows no_rows() const { return query("SELECT 0 WHERE 0"); }

 private:
  [[noreturn]] void refuse() const;

  std::filesystem::path copy_if_needed(const std::filesystem::path& path);

  std::string name_;
  std::optional<ScratchFolder> scratch_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::set<std::string> tables_;
};

}  // namespace warpsight::input
