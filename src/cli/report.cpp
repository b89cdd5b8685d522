#include "output/report.hpp"

#include "analysis/aggregator.hpp"
#include "cli/command.hpp"
#include "input/inputs.hpp"

namespace warpsight::cli {
namespace {

class ReportCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"report",
                "Say what a recorded program did on each GPU",
                "warpsight report train.warpsight --format json",
                {{"INPUT",
                  &inputs_,
                  "",
                  "Captures or Nsight Systems SQLite exports, read as one",
                  {},
                  true},
                 {"--top", &top_, "N", "Rows in each list of text and Markdown (default 10)"}}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    printer_.protect(inputs_);
    const analysis::Report report =
        analysis::analyse(input::Inputs({inputs_.begin(), inputs_.end()}));
    printer_.print(
        [&] { return output::report_page(report, top_.value_or(output::default_top_rows)); },
        [&](output::Document& document) { output::describe_report(report, document); });
    return report.empty() ? status::no : status::fine;
  }

 private:
  std::vector<std::string> inputs_;
  std::optional<std::uint64_t> top_;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace warpsight::cli
