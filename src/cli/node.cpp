// What keeps a node's folder of captures: `prune`, and the monitor that each job starts.
#include "cli/node.hpp"

#include <syslog.h>

#include <cstdlib>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "findings/assessment.hpp"
#include "input/inputs.hpp"
#include "launch/node_folder.hpp"
#include "launch/node_monitor.hpp"

namespace warpsight::cli {
namespace {

class PruneCommand : public Command {
 public:
  Usage usage() override {
    return {"prune",
            "Delete a node's oldest captures, to keep its folder within a size and an age",
            "warpsight prune /var/lib/warpsight --size 200G --age 14d",
            {{"DIR", &folder_, "", "The folder that WARPSIGHT_NODE names", {}, true},
             {"--size", &size_, "SIZE", "The default is WARPSIGHT_NODE_SIZE, or 20G"},
             {"--age", &age_, "TIME", "The default is WARPSIGHT_NODE_AGE, or 30d"}}};
  }

  int execute() override {
    auto caps = launch::FolderCaps::from_environment();
    if (size_) caps.bytes = parse_bytes(*size_, "--size");
    if (age_) caps.age = parse_duration(*age_, "--age");
    const launch::Pruned pruned = launch::prune(folder_, caps);
    print_message(fmt::format("deleted {} of {}, and kept {}.",
                              count_of(pruned.captures, "capture"), format_bytes(pruned.bytes),
                              format_bytes(pruned.bytes_left)));
    return status::fine;
  }

 private:
  std::string folder_;
  std::optional<std::string> size_, age_;
};

}  // namespace

std::unique_ptr<Command> prune_command() { return std::make_unique<PruneCommand>(); }

void run_node_monitor(const char* pid, const char* job_id) {
  try {
    launch::monitor_node_job(parse_integer<std::uint32_t>(pid).value_or(0), job_id,
                             [](const std::filesystem::path& capture) {
                               return findings::assess(input::Inputs({capture})).empty();
                             });
  } catch (const std::exception& error) {
    // The job's output is not ours to write to.
    syslog(LOG_WARNING, "process %s is not recorded: %s", pid, error.what());
  }
  std::_Exit(status::fine);  // A thread may still be inside NVML.
}

}  // namespace warpsight::cli
