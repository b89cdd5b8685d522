// The little of Parquet that flat tables need: optional 64-bit integers and texts, in one plain
// page for each column of a row group, compressed with zstd. The libraries that write it are
// several times the size of this program.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/output_file.hpp"
#include "fleet/job_tables.hpp"

namespace warpsight::fleet {

/// Every member throws Error where it cannot write. The file appears at `commit`.
class ParquetFile {
 public:
  ParquetFile(const std::filesystem::path& path, const Schema& schema);

  void add(Row row);
  void commit();

 private:
  struct Column {
    std::string present;  // A bit for each row.
    std::string values;
  };
  void write_row_group();

  const Schema* schema_;
  OutputFile out_;
  std::vector<Column> columns_;
  std::int64_t rows_ = 0;  // Of the open row group, as is the next.
  std::size_t bytes_ = 0;
  std::int64_t all_rows_ = 0;
  std::int64_t offset_ = 0;
  std::vector<std::string> row_groups_;
};

}  // namespace warpsight::fleet
