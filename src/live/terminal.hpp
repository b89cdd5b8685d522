// A full-screen view, in the escape sequences that every terminal has. It needs no terminfo, which
// containers often lack.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace warpsight::live {

struct Line {
  enum Style { plain, heading, selected, warning, faint };
  std::string text;  // Printable, and no wider than the screen.
  Style style = plain;
  friend bool operator==(const Line&, const Line&) = default;
};

struct ScreenSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

/// One at a time. The terminal is restored by the destructor, and by any signal that ends or stops
/// the process.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] static ScreenSize size();
  /// Writes only the lines that changed.
  void show(const std::vector<Line>& lines);
  /// The keys typed, with the arrows as j and k. It returns early after a resize, and gives q if
  /// the terminal is gone.
  std::string wait_for_keys(std::chrono::milliseconds patience);

 private:
  std::vector<Line> shown_;
  bool colour_;
};

}  // namespace warpsight::live
