#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace warpsight::fleet {

/// Writes FOLDER/TABLE/date=YYYY-MM-DD/part-N.parquet for the captures in `inputs`, and returns how
/// many there are. The folder appears whole or not at all, and must be new. Throws Error.
std::uint64_t write_data_set(const std::vector<std::string>& inputs,
                             const std::filesystem::path& folder, bool with_events,
                             const std::function<void(const std::string&)>& warn);

}  // namespace warpsight::fleet
