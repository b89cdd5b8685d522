#include "views/report.hpp"

#include "cli/command.hpp"
#include "cli/progress_bar.hpp"
#include "findings/assessment.hpp"
#include "views/html_report.hpp"

namespace warpsight::cli {
namespace {

class ReportCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "report",
        "Say what a recorded program did on each GPU",
        "warpsight report train.warpsight --format json",
        {{"INPUT", &inputs_, "", std::string(any_input) + ". Several are read as one", {}, true},
         {"--top", &top_, "N", "Rows in each list of text and Markdown (default 10)"}}};
    printer_.add_options(usage.options, true);
    return usage;
  }

  int execute() override {
    printer_.protect(inputs_);
    const input::Inputs inputs = open_inputs(inputs_);
    if (printer_.format() == "html") return write_html(inputs);
    const findings::Assessment report = findings::assess(inputs);
    printer_.print(
        [&] { return views::report_page(report, top_.value_or(views::default_top_rows)); },
        [&](render::Document& document) { views::describe_report(report, document); });
    return report.empty() ? status::no : status::fine;
  }

 private:
  [[nodiscard]] int write_html(const input::Inputs& inputs) const {
    OutputFile out = printer_.open();
    const views::DrawnReport drawn = views::read_to_draw(inputs);
    clear_progress_bar();
    views::write_html_report(drawn.report, drawn.overview, out);
    out.commit();
    return drawn.report.empty() ? status::no : status::fine;
  }

  std::vector<std::string> inputs_;
  std::optional<std::uint64_t> top_;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace warpsight::cli
