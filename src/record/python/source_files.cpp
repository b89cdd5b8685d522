#include "record/python/source_files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "base/host.hpp"
#include "base/text.hpp"
#include "model/code.hpp"

namespace warpsight::record::python {
namespace {

std::int64_t nanoseconds_of(timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::optional<std::int64_t> start_in_ticks(const std::string& process) {
  // These count from the field after the program's name.
  constexpr std::size_t parent = 1, flags = 6, start = 19;
  constexpr std::uint64_t forked_without_exec = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/" + process + "/stat"), status, '\0');
  std::istringstream rest(status.substr(status.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() <= start) return std::nullopt;
  if ((parse_integer<std::uint64_t>(fields[flags]).value_or(0) & forked_without_exec) != 0)
    return start_in_ticks(fields[parent]);
  return parse_integer<std::int64_t>(fields[start]);
}

}  // namespace

std::string source_path(const std::string& name) {
  if (name.empty() || name.starts_with('<')) return name;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(name, error);
  if (error) return name;
  // After a symbolic link, ".." does not undo the folder before it.
  return path.native().find("/../") == std::string::npos ? path.lexically_normal() : path;
}

std::optional<std::int64_t> program_start_ns() {
  const auto ticks = start_in_ticks("self");
  timespec since_boot{};
  if (!ticks || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0) return std::nullopt;
  // The end of that tick, by which Python has not yet read the program.
  return now_ns() - nanoseconds_of(since_boot) +
         (*ticks + 1) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

std::optional<std::uint64_t> hash_unchanged_since(const std::string& path, std::int64_t time) {
  const auto text = model::read_source(path);
  // Unlike the time of modification, this one cannot be set back by whatever copies a file.
  struct stat status{};
  if (!text || stat(path.c_str(), &status) != 0 || nanoseconds_of(status.st_ctim) > time)
    return std::nullopt;
  return model::source_hash(*text);
}

}  // namespace warpsight::record::python
