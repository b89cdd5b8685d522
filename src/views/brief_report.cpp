// What a coding agent needs to choose its next change, small enough to read whole.
#include <ranges>

#include "views/budget.hpp"
#include "views/gaps.hpp"
#include "views/report/section.hpp"

namespace warpsight::views {
namespace {

constexpr std::size_t max_brief_bytes = 4000;

class BriefWriter {
 public:
  BriefWriter(Document& out, std::size_t rows) : out_(&out), rows_(rows) {}

  void describe(const Assessment& report) {
    out_->field("title", cut(report_title(report.run).text));
    out_->field("complete", report.coverage.complete());
    out_->field("caveats", cut(join(reasons(report.coverage), "; ")));
    const report::Steps* steps = report.run_steps();
    const auto of_steps = [&](auto member) {
      return steps != nullptr ? std::optional(steps->*member) : std::nullopt;
    };
    out_->field("steps", of_steps(&report::Steps::count));
    out_->field("step_time_ns", of_steps(&report::Steps::mean_ns));
    out_->field("startup_ns", of_steps(&report::Steps::startup_ns));
    out_->field("mended_step_time_ns", steps != nullptr ? steps->mended_ns : std::nullopt);
    const report::Budget none;
    const report::Budget& budget = report.lead() != nullptr ? report.lead()->budget : none;
    out_->list("budget", budget.rows | std::views::take(rows_), [&](const report::BudgetRow& row) {
      out_->field("cause", to_string(row.cause));
      out_->field("percent", budget.percent_of(row.time_ns));
      describe_line(row.place);
    });
    out_->list("findings", report.findings | std::views::take(rows_), [&](const auto& finding) {
      out_->field("rule", finding.rule);
      describe_line(finding.place);
      out_->field("time_at_stake_ns", finding.time_at_stake);
      out_->field("message", cut(message_of(finding)));
    });
    out_->field("findings_left_out",
                report.findings.size() - std::min(report.findings.size(), rows_));
  }

 private:
  [[nodiscard]] std::string cut(const std::string& text) const {
    return shorten(printable(text), rows_ > 1 ? 500 : 100);
  }
  void describe_line(const Place& place) {
    out_->field("file", place.file ? std::optional(cut(*place.file)) : std::nullopt);
    out_->field("line", place.line);
  }

  Document* out_;
  std::size_t rows_;
};

}  // namespace

void write_brief_report(const Assessment& report, OutputFile& out) {
  for (std::size_t rows = 6;; --rows) {
    std::string text;
    OutputFile draft = OutputFile::in_memory(text);
    const auto document = render::json_document(draft);
    BriefWriter(*document, rows).describe(report);
    document->finish();
    draft.commit();
    if (text.size() < max_brief_bytes || rows == 0) return out.write(text);
  }
}

}  // namespace warpsight::views
