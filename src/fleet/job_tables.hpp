// A capture as rows of the flat tables that docs/cluster.md describes. `jobs` and the Parquet
// export both show these.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "export/sqlite_database.hpp"

namespace warpsight::fleet {

using exports::Value;
using Row = std::span<const Value>;

struct Field {
  std::string name;
  bool is_text = false;
};

struct Schema {
  std::string name;
  /// The first is the capture's path.
  std::vector<Field> fields;

  [[nodiscard]] std::size_t index_of(std::string_view field) const;
};

const Schema& jobs_schema();
const Schema& waste_schema();
/// Those two, and then steps, budgets, lines and findings.
const std::vector<Schema>& job_schemas();

/// Gives the row of `jobs` first. For a capture that cannot be read, that row says why, and is the
/// only one.
void read_job(const std::filesystem::path& capture,
              const std::function<void(const Schema&, Row)>& take);

}  // namespace warpsight::fleet
