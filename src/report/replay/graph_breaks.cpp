#include "report/replay/graph_breaks.hpp"

#include "model/frameworks/roles.hpp"

namespace warpsight::report {

GraphBreaks::GraphBreaks(const model::Dictionary& dictionary,
                         const std::optional<std::vector<CompilationRow>>& compilations)
    : dictionary_(&dictionary) {
  if (!compilations) return;
  for (const CompilationRow& row : *compilations) {
    if (row.kind != model::CompilationKind::graph_break) continue;
    if (row.place.file) by_file_.emplace(*row.place.file, &row);
    if (row.abandoned && row.abandoned->file) by_file_.emplace(*row.abandoned->file, &row);
  }
}

const CompilationRow* GraphBreaks::at(const model::Frame& frame) const {
  const std::string_view file = dictionary_->text(frame.file);
  const auto own_name = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  const CompilationRow* abandoning = nullptr;
  for (auto [entry, end] = by_file_.equal_range(file); entry != end; ++entry) {
    const CompilationRow& row = *entry->second;
    if (row.place.file == file && row.place.line == frame.line) return &row;
    if (row.abandoned && row.abandoned->file == file &&
        own_name(row.abandoned->function.value_or("")) ==
            own_name(dictionary_->text(frame.function)) &&
        row.abandoned->line <= frame.line)
      abandoning = &row;
  }
  return abandoning;
}

// The code after a break is called from the break's line, so compiled code further in ends it.
const CompilationRow* GraphBreaks::around(model::StackId stack) {
  if (by_file_.empty()) return nullptr;
  const auto [entry, added] = known_.try_emplace(stack);
  if (!added) return entry->second;
  bool is_under_compiler = false;
  for (const model::StackNode& frame : dictionary_->nodes(stack)) {
    const auto has = [&](model::Role role) { return dictionary_->frame_has(role, frame); };
    is_under_compiler = is_under_compiler || has(model::Role::calls_compiled_code);
    if (has(model::Role::is_compiled_code)) entry->second = nullptr;
    if (const CompilationRow* row = is_under_compiler ? at(frame) : nullptr) entry->second = row;
  }
  return entry->second;
}

}  // namespace warpsight::report
