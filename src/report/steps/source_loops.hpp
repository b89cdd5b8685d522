// Where the loops of the program's Python files are, as the recorder read them from the source.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>

#include "model/code.hpp"

namespace warpsight::report {

/// Safe across threads.
class SourceLoops {
 public:
  void add(std::span<const model::SourceLoop> loops) {
    const std::scoped_lock lock(mutex_);
    for (const model::SourceLoop& loop : loops) by_file_[loop.path].insert(loop);
  }

  [[nodiscard]] bool knows(model::NameId file) const {
    const std::scoped_lock lock(mutex_);
    return by_file_.contains(file);
  }

  /// The innermost that holds both lines.
  [[nodiscard]] std::optional<model::SourceLoop> around(model::NameId file, std::uint32_t line,
                                                        std::uint32_t other) const {
    const std::scoped_lock lock(mutex_);
    const auto known = by_file_.find(file);
    if (known == by_file_.end() || line == 0 || other == 0) return std::nullopt;
    std::optional<model::SourceLoop> inner;
    for (const model::SourceLoop& loop : known->second) {
      if (loop.first_line > std::min(line, other)) break;
      const bool is_inner = !inner || loop.first_line > inner->first_line;
      if (loop.last_line >= std::max(line, other) && is_inner && !loop.is_statement) inner = loop;
    }
    return inner;
  }

  /// The lines of the statement that holds this one. They are known only inside loops.
  [[nodiscard]] model::SourceLoop statement_at(model::NameId file, std::uint32_t line) const {
    const std::scoped_lock lock(mutex_);
    for (const model::SourceLoop& lines : by_file_.at(file)) {
      if (lines.is_statement && lines.first_line <= line && line <= lines.last_line) return lines;
    }
    return {file, line, line};
  }

 private:
  mutable std::mutex mutex_;
  std::map<model::NameId, std::set<model::SourceLoop>> by_file_;
};

}  // namespace warpsight::report
