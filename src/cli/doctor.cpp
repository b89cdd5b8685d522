#include <algorithm>

#include "cli/command.hpp"
#include "launch/setup.hpp"

namespace warpsight::cli {
namespace {

using launch::SetupCheck;

render::Page setup_page(const std::vector<SetupCheck>& checks) {
  using render::Column;
  render::Table table{.columns = {{"Part", Column::text},
                                  {"State", Column::text},
                                  {"Version", Column::text},
                                  {"Path", Column::name}}};
  std::vector<std::string> problems;
  for (const SetupCheck& check : checks) {
    table.rows.push_back({check.name,
                          !check.problem ? "ok"
                          : check.found  ? "unusable"
                                         : "missing",
                          render::cell(check.version), render::cell(check.path)});
    if (check.problem) problems.push_back(check.name + ": " + *check.problem);
  }
  if (problems.empty())
    return {table, render::Paragraph{"Ready to record. A trial kernel was recorded.",
                                     render::Paragraph::good}};
  return {
      table, render::Paragraph{"To mend:", render::Paragraph::warning, problems},
      render::Paragraph{
          "report, which, diff, export, check and arch need none of these. A program that brings "
          "its own CUPTI is recorded with that one."}};
}

class DoctorCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"doctor",
                "Say which driver, NVML and CUPTI are found, and what to do about the rest",
                "warpsight doctor"};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    const std::vector<SetupCheck> checks = launch::check_setup();
    printer_.print([&] { return setup_page(checks); },
                   [&](render::Document& document) {
                     document.list("checks", checks, [&](const SetupCheck& check) {
                       document.field("name", check.name);
                       document.field("ok", !check.problem);
                       document.field("version", check.version);
                       document.field("path", check.path);
                       document.field("problem", check.problem);
                     });
                   },
                   "checks");
    if (checks.front().problem) return status::no_gpu;
    return std::any_of(checks.begin(), checks.end(), [](auto& check) { return check.problem; })
               ? status::no
               : status::fine;
  }

 private:
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace warpsight::cli
