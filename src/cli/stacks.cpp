#include "views/stacks.hpp"

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/process_report.hpp"
#include "cli/progress_bar.hpp"
#include "report/tally.hpp"

namespace warpsight::cli {
namespace {

class StacksCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "stacks",
        "Show where each thread of a live or dead job is, or last was",
        "warpsight stacks train.warpsight",
        {{"DIR",
          &capture_,
          "",
          "A capture, or the id of any process that runs or has started Python",
          {},
          true},
         {"--top", &top_, "N", "Groups of ranks or threads in text and Markdown (default 20)"},
         {"--native", &native_, "", "Show the C and C++ frames of a process too"},
         own_option(own_),
         skip_option(own_)}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    printer_.protect({capture_});
    const auto pid = parse_integer<std::uint32_t>(capture_);
    const report::Report report =
        pid && !std::filesystem::is_directory(capture_)
            ? report_of_process(*pid, own_, native_)
            : report::analyse(open_inputs({capture_}), report::Depth::stacks, own_);
    printer_.print([&] { return views::stacks_page(report, top_.value_or(20)); },
                   [&](render::Document& document) { views::describe_stacks(report, document); },
                   "groups");
    return report.whereabouts.empty() ? status::no : status::fine;
  }

 private:
  std::string capture_;
  std::optional<std::uint64_t> top_;
  resolve::OwnCode own_;
  bool native_ = false;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> stacks_command() { return std::make_unique<StacksCommand>(); }

}  // namespace warpsight::cli
