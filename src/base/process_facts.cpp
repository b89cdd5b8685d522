#include "base/process_facts.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace warpsight {

std::optional<ProcessFacts> facts_of_process(std::uint32_t pid) {
  const std::filesystem::path folder = "/proc/" + std::to_string(pid);
  const std::string line = read_small_file(folder / "stat");
  // The second field is the name, which may hold anything.
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  struct stat status{};
  if (fields.size() < 22 || stat(folder.c_str(), &status) != 0) return std::nullopt;
  const auto field = [&](std::size_t number) {
    return parse_integer<std::uint64_t>(fields[number - 2]).value_or(0);
  };
  ProcessFacts facts{
      pid, static_cast<std::uint32_t>(field(4)), status.st_uid, field(22),
      static_cast<double>(field(14) + field(15)) / static_cast<double>(sysconf(_SC_CLK_TCK))};
  const std::string words = read_small_file(folder / "cmdline");
  for (const std::string_view word : split(words, '\0')) {
    if (!word.empty()) facts.command.emplace_back(word);
  }
  return facts;
}

}  // namespace warpsight
