#include "live/top.hpp"

#include <unistd.h>

#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "live/top_screen.hpp"

namespace warpsight::live {
namespace {

bool locale_is_utf8() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto locale = environment_value(variable))
      return lower_case(*locale).find("utf") != std::string::npos;
  }
  return false;
}

void print_snapshot(Board& board, TopScreen& screen) {
  // A cold driver or a long capture takes a while, and a snapshot gets no second chance.
  const Clock::time_point began = Clock::now();
  constexpr std::chrono::seconds patience{10};
  for (Latest latest = board.latest();
       (!latest.has_gpu_readings() && Clock::now() - began < patience) ||
       (!latest.jobs_listed && Clock::now() - latest.jobs_time < patience);
       latest = board.latest()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  screen.update(board.latest(), {});
  OutputFile out = OutputFile::standard_output();
  for (const Line& line : screen.snapshot())
    out.write(line.text.substr(0, line.text.find_last_not_of(' ') + 1) + "\n");
  out.commit();
}

}  // namespace

std::optional<std::uint32_t> run_top(const WatchOptions& options,
                                     const std::function<void(const std::string&)>& warn) {
  const std::shared_ptr<Board> board = Board::start(options);
  TopScreen screen(options, locale_is_utf8());
  if (isatty(STDOUT_FILENO) == 0 || environment_value("TERM") == "dumb") {
    print_snapshot(*board, screen);
    for (const std::string& message : board->take_messages()) warn(message);
    return std::nullopt;
  }
  Terminal terminal;
  const auto patience = std::chrono::duration_cast<std::chrono::milliseconds>(options.interval / 2);
  for (;;) {
    screen.update(board->latest(), board->take_messages());
    terminal.show(screen.lines(Terminal::size()));
    for (const char key : terminal.wait_for_keys(patience)) {
      if (key == 'a' && screen.selected_pid()) return screen.selected_pid();
      if (!screen.press(key)) return std::nullopt;
    }
  }
}

}  // namespace warpsight::live
