#include "views/which.hpp"

#include <malloc.h>

#include "base/fail.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/progress_bar.hpp"

namespace warpsight::cli {
namespace {

std::vector<which::StampLine> stamps_in(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  InputFile file = path == "-" ? InputFile::standard_input() : InputFile(path);
  std::vector<which::StampLine> stamps = which::read_stamps(file, name);
  if (stamps.empty()) {
    fail(ErrorKind::bad_input,
         "{} has no `warpsight-stamp` lines. Give it the program's own output.", name);
  }
  return stamps;
}

class WhichCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "which",
        "Find the launch that a grid id, a correlation id or a kernel's stamp belongs to",
        "warpsight which sweep.warpsight --stamps sweep.log",
        {{"INPUT", &input_, "", any_input, {}, true},
         {"--grid-id", &grid_id_, "N", "What %gridid gave in the kernel"},
         {"--correlation-id", &correlation_id_, "N", "The id of the launching call"},
         {"--stamps", &stamps_, "FILE", "The program's output, or - for standard input"},
         {"--pid", &pid_, "N", "Look at this process alone"},
         {"--max-offset", &max_offset_, "TIME", "How far the GPU's clock may be from the trace's"},
         {"--top", &top_, "N", "Rows of text and Markdown (default 40)"},
         own_option(own_),
         skip_option(own_)}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    if (int{grid_id_.has_value()} + int{correlation_id_.has_value()} + int{stamps_.has_value()} !=
        1) {
      fail(ErrorKind::bad_input, "give exactly one of --grid-id, --correlation-id and --stamps.");
    }
    if (pid_ > model::no_id)
      fail(ErrorKind::bad_input, "--pid {} is too large for a process id.", *pid_);
    WhichOptions options{.pid = pid_};
    if (max_offset_) options.max_offset = parse_duration(*max_offset_, "--max-offset");
    // Reusing freed memory spares a large join most of its page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    printer_.protect({input_, stamps_.value_or("")});
    const input::Inputs inputs = open_inputs({input_});
    const which::Answer answer = which::answer(inputs, question(), options, own_);
    printer_.print([&] { return views::which_page(answer, top_.value_or(40)); },
                   [&](render::Document& document) { views::describe_which(answer, document); },
                   "matches");
    return answer.pairings.empty() || !answer.unmatched.empty() ? status::no : status::fine;
  }

 private:
  [[nodiscard]] which::Question question() const {
    if (stamps_) return stamps_in(*stamps_);
    if (grid_id_) return GridId(*grid_id_);
    return CorrelationId(*correlation_id_);
  }

  std::string input_;
  std::optional<std::uint64_t> grid_id_;
  std::optional<std::uint64_t> correlation_id_;
  std::optional<std::string> stamps_;
  std::optional<std::uint64_t> pid_;
  std::optional<std::string> max_offset_;
  std::optional<std::uint64_t> top_;
  resolve::OwnCode own_;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> which_command() { return std::make_unique<WhichCommand>(); }

}  // namespace warpsight::cli
