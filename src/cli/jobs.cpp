#include <unistd.h>

#include "base/fail.hpp"
#include "cli/command.hpp"
#include "cli/progress_bar.hpp"
#include "fleet/job_views.hpp"

namespace warpsight::cli {
namespace {

class JobsCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"jobs",
                "List many captures by wasted GPU time, and sum that by user and by cause",
                "warpsight jobs /var/lib/warpsight",
                {{"DIR", &folders_, "", "Captures, or folders of them", {}, true},
                 {"--top", &top_, "N", "Rows in each table (default 20), or 0 for all"}}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    printer_.protect(folders_);
    fleet::JobList jobs(folders_, [is_shown = isatty(STDERR_FILENO) != 0](std::uint64_t count) {
      if (is_shown) show_progress("Reading capture " + format_count(count));
    });
    const std::size_t top = top_ == 0U ? SIZE_MAX : top_.value_or(20);
    printer_.print([&] { return fleet::jobs_page(jobs, top); },
                   [&](render::Document& out) { fleet::describe_jobs(jobs, out); }, "jobs");
    return status::fine;
  }

 private:
  std::vector<std::string> folders_;
  std::optional<std::uint64_t> top_;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> jobs_command() { return std::make_unique<JobsCommand>(); }

}  // namespace warpsight::cli
