#include "views/check.hpp"

#include <unistd.h>

#include "api/check_options.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/progress_bar.hpp"

namespace warpsight::cli {
namespace {

class CheckCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"check",
                "Say whether a binary, wheel or environment will run on a GPU",
                "warpsight check .venv --target H100 --driver 12.8",
                {{"PATH",
                  &paths_,
                  "",
                  "Programs, libraries, objects, cubins, PTX, wheels or folders",
                  {},
                  true},
                 {"--target", &targets_, "GPU",
                  "As `warpsight arch` takes it; repeatable (default: this machine's)"},
                 {"--driver", &driver_, "VERSION",
                  "A CUDA version such as 12.8, or a driver's such as 570.86"},
                 {"--strict", &strict_, "", "Exit 1 for partial and unknown too"}}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    CheckOptions options = api::check_options(targets_, driver_, print_message);
    if (isatty(STDERR_FILENO) != 0) {
      options.progress = [](const std::string& path, std::uint64_t bytes) {
        show_progress(format_bytes(bytes) + " read: " + shorten(printable(path), 60));
      };
    }
    printer_.protect(paths_);
    const CheckResult result = check({paths_.begin(), paths_.end()}, options);
    printer_.print(
        [&] { return views::check_page(result, options); },
        [&](render::Document& document) { views::describe_check(result, options, document); },
        "files");
    for (const CheckProblem& problem : result.problems)
      print_message(problem.path + ": " + problem.message);
    if (result.verdict == Verdict::fails) return status::no;
    if (!result.problems.empty()) return status::bad_input;
    return strict_ && result.verdict >= Verdict::unknown ? status::no : status::fine;
  }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> targets_;
  std::optional<std::string> driver_;
  bool strict_ = false;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace warpsight::cli
