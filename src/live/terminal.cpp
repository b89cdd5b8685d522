#include "live/terminal.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/files.hpp"
#include "base/host.hpp"

namespace warpsight::live {
namespace {

termios original_mode;
bool has_keyboard = false;
volatile std::sig_atomic_t must_redraw = 0;

constexpr std::array ending_signals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                                    SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};

void send(std::string_view bytes) { std::ignore = write_all(STDOUT_FILENO, bytes); }

// The other screen, with no cursor and no wrapping.
void enter_screen() {
  termios mode = original_mode;
  mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VTIME] = 0;
  if (has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  send("\x1b[?1049h\x1b[?25l\x1b[?7l");
  must_redraw = 1;
}

void leave_screen() {
  send("\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l");
  if (has_keyboard) tcsetattr(STDIN_FILENO, TCSAFLUSH, &original_mode);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(number, &action, nullptr);
}

// It goes on past the raise only after a stop, once it is continued.
void restore_and_raise(int number) {
  leave_screen();
  handle(number, SIG_DFL);
  std::ignore = raise(number);
  handle(number, restore_and_raise);
  enter_screen();
}

}  // namespace

Terminal::Terminal() : colour_(!environment_value("NO_COLOR")) {
  has_keyboard = tcgetattr(STDIN_FILENO, &original_mode) == 0;
  for (const int number : ending_signals) handle(number, restore_and_raise);
  handle(SIGTSTP, restore_and_raise);
  handle(SIGWINCH, [](int) { must_redraw = 1; });
  enter_screen();
}

Terminal::~Terminal() {
  leave_screen();
  for (const int number : ending_signals) handle(number, SIG_DFL);
  handle(SIGTSTP, SIG_DFL);
}

ScreenSize Terminal::size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

void Terminal::show(const std::vector<Line>& lines) {
  const std::array styles{"0", "1", "7", colour_ ? "33" : "1", "2"};
  std::string bytes;
  if (must_redraw != 0) {
    must_redraw = 0;
    shown_.clear();
    bytes = "\x1b[2J";
  }
  const Line blank;
  for (std::size_t row = 0; row < std::max(lines.size(), shown_.size()); ++row) {
    const Line& line = row < lines.size() ? lines[row] : blank;
    if (line == (row < shown_.size() ? shown_[row] : blank)) continue;
    bytes +=
        fmt::format("\x1b[{};1H\x1b[K\x1b[{}m{}\x1b[0m", row + 1, styles.at(line.style), line.text);
  }
  shown_ = lines;
  send(bytes);
}

std::string Terminal::wait_for_keys(std::chrono::milliseconds patience) {
  pollfd input{has_keyboard ? STDIN_FILENO : -1, POLLIN, 0};
  if (must_redraw != 0 || poll(&input, 1, static_cast<int>(patience.count())) <= 0) return {};
  std::array<char, 256> typed{};
  const ssize_t count = read(STDIN_FILENO, typed.data(), typed.size());
  if (count <= 0) return count < 0 && errno == EINTR ? "" : "q";
  std::string keys;
  for (std::string_view rest(typed.data(), count); !rest.empty(); rest.remove_prefix(1)) {
    if (!rest.starts_with("\x1b[") && !rest.starts_with("\x1bO")) {
      keys += rest.front();
      continue;
    }
    rest.remove_prefix(std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1));
    if (rest.front() == 'A' || rest.front() == 'B') keys += rest.front() == 'A' ? 'k' : 'j';
  }
  return keys;
}

}  // namespace warpsight::live
