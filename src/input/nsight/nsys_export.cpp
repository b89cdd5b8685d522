#include "input/nsight/nsys_export.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::input {
namespace {

// Returns whether it succeeded, or nothing if it could not start.
std::optional<bool> run_with_log(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int problem =
      posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) return std::nullopt;
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace

std::string export_command_for(const std::filesystem::path& report) {
  return fmt::format("nsys export --type sqlite --output {} {}",
                     shell_quoted(export_path_of(report)), shell_quoted(report));
}

std::optional<std::string> export_with_nsys(const std::filesystem::path& report,
                                            ScratchFolder& scratch) {
  // nsys goes by the name, and reads no compressed file.
  InputFile file(report);
  const std::string& source = file.compressed() ? scratch.unpack(file, report, "run.nsys-rep")
                                                : scratch.reserve("run.nsys-rep");
  if (!file.compressed()) create_symlink(absolute(report), source);
  const std::string& target = scratch.reserve("run.sqlite");
  const std::string& log = scratch.reserve("log");
  const auto succeeded =
      run_with_log({"nsys", "export", "--type", "sqlite", "--output", target, source}, log);
  if (!succeeded) return std::nullopt;
  if (*succeeded && std::filesystem::exists(target)) return target;
  std::string said;
  InputFile(log).read(400, said);
  std::ranges::replace(said, '\n', ' ');
  fail(ErrorKind::bad_input,
       "nsys could not export {} ({}). Use an nsys at least as new as the one that made it: {}",
       report.string(), trim(said).empty() ? "it gave no reason" : trim(said),
       export_command_for(report));
}

}  // namespace warpsight::input
