// What `top` shows, as lines. It knows nothing of terminals.
#pragma once

#include <deque>

#include "live/board.hpp"
#include "live/terminal.hpp"

namespace warpsight::live {

class TopScreen {
 public:
  /// Without `unicode`, graphs are drawn in ASCII.
  TopScreen(const WatchOptions& options, bool unicode) : options_(&options), unicode_(unicode) {}

  void update(Latest latest, const std::vector<std::string>& messages);
  /// Returns false for the key that quits.
  bool press(char key);

  [[nodiscard]] std::optional<std::uint32_t> selected_pid() const {
    return selected_ < processes_.size() ? processes_[selected_].pid : std::nullopt;
  }

  [[nodiscard]] std::vector<Line> lines(ScreenSize size) const;
  /// Every process and job, with no graphs and no limit on rows.
  [[nodiscard]] std::vector<Line> snapshot() const;

 private:
  static constexpr std::size_t graph_count = 6;
  struct History {
    Clock::time_point time;
    std::deque<std::array<std::optional<double>, graph_count>> values;
  };
  struct ProcessRow {
    std::optional<unsigned> gpu;
    std::optional<std::uint32_t> pid;
    std::optional<std::uint64_t> memory;
    std::string name;
    const FollowedCapture* job = nullptr;
    const RankState* rank = nullptr;
    const report::DeviceRow* figures = nullptr;
    ProcessUse use;
    std::optional<double> share;
    [[nodiscard]] auto identity() const { return std::tuple(gpu, pid, name); }
  };

  void list_processes();
  [[nodiscard]] std::string graph(unsigned gpu, std::size_t which, std::size_t width) const;
  [[nodiscard]] std::vector<Line> gpu_lines(std::size_t columns, bool with_graphs) const;
  [[nodiscard]] std::vector<Line> history_lines(std::size_t columns) const;
  [[nodiscard]] std::vector<Line> process_lines(std::size_t rows, bool with_selection) const;

  const WatchOptions* options_;
  bool unicode_;
  Latest latest_;
  std::map<unsigned, History> histories_;
  std::vector<ProcessRow> processes_;
  std::string message_;
  Clock::time_point message_until_;
  std::size_t selected_ = 0;
  bool moved_ = false;
  std::size_t order_ = 0;
  std::size_t graphed_ = 0;
  bool helping_ = false;
};

}  // namespace warpsight::live
