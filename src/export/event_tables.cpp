#include "export/event_tables.hpp"

namespace warpsight::exports {
namespace {

Cell number_cell(std::integral auto value) { return static_cast<std::int64_t>(value); }
Cell id_cell(std::uint32_t id) { return id == model::no_id ? Cell() : number_cell(id); }
Cell unless_zero(std::uint64_t value) { return value == 0 ? Cell() : number_cell(value); }
Cell unless_negative(std::int64_t value) { return value < 0 ? Cell() : Cell(value); }
Cell text_cell(const std::string& text) { return text.empty() ? Cell() : Cell(&text); }

template <const auto& Names>
Cell name_cell(std::size_t index) {
  static const std::vector<std::string> names(Names.begin(), Names.end());
  return index < names.size() ? Cell(&names[index]) : Cell();
}

class RowBuilder {
 public:
  RowBuilder(analysis::EventLog& log, const analysis::LoggedEvent& event, std::vector<Cell>& row)
      : log_(&log), event_(&event), row_(&row) {}

  void operator()(const model::Range& range) const {
    const model::PathNode node = log_->node(range.path);
    add({text(node.name), path(), text(node.domain), event_->start,
         unless_negative(event_->duration), id_cell(range.thread), number_cell(range.mark)});
  }

  void operator()(const model::Call& call) const {
    add({text(call.api), event_->start, call.duration, id_cell(call.thread),
         number_cell(call.correlation),
         log_->processes[event_->process].sees_failures ? number_cell(call.result) : Cell()});
  }

  void operator()(const model::Kernel& kernel) const {
    add({text_cell(log_->kernel_name(kernel.name)),
         text_cell(log_->kernel_short_name(kernel.name))});
    add_work(kernel);
    add({path(), number_cell(event_->inherited), unless_zero(kernel.grid_id),
         unless_zero(kernel.grid_x), unless_zero(kernel.grid_y), unless_zero(kernel.grid_z),
         unless_zero(kernel.block_x), unless_zero(kernel.block_y), unless_zero(kernel.block_z),
         unless_zero(kernel.registers),
         number_cell(kernel.static_shared_bytes + kernel.dynamic_shared_bytes)});
  }

  void operator()(const model::Copy& copy) const {
    add({name_cell<model::direction_names>(model::index_of(copy.direction)),
         number_cell(copy.bytes), number_cell(copy.count), number_cell(copy.pageable)});
    add_work(copy);
  }

  void operator()(const model::Memset& memset) const {
    add({number_cell(memset.bytes)});
    add_work(memset);
  }

  void operator()(const model::MemoryChange& change) const {
    add({event_->start, name_cell<model::memory_kind_names>(model::index_of(change.kind)),
         change.bytes, event_->level, unless_zero(change.address), path()});
  }

  void operator()(const model::Failure& failure) const {
    add({event_->start, text(failure.api), number_cell(failure.code), text(failure.name),
         id_cell(failure.thread), path()});
  }

  void operator()(const model::Sample& sample) const {
    add({event_->start, unless_negative(sample.utilization), unless_negative(sample.memory_used),
         unless_negative(sample.milliwatts)});
  }

 private:
  void add(std::initializer_list<Cell> cells) const { row_->insert(row_->end(), cells); }
  [[nodiscard]] Cell text(model::NameId name) const { return text_cell(log_->text(name)); }
  [[nodiscard]] Cell path() const { return text_cell(log_->path_text(event_->range)); }

  void add_work(const model::GpuWork& work) const {
    add({work.timed() ? Cell(event_->start) : Cell(), unless_negative(work.duration),
         id_cell(work.stream), id_cell(work.context), number_cell(work.correlation),
         unless_zero(work.graph_node), id_cell(event_->thread)});
  }

  analysis::EventLog* log_;
  const analysis::LoggedEvent* event_;
  std::vector<Cell>* row_;
};

std::vector<EventColumn> around_work(std::vector<EventColumn> columns,
                                     std::initializer_list<EventColumn> after = {}) {
  columns.insert(columns.end(), {{"start_ns"},
                                 {"duration_ns"},
                                 {"stream_id"},
                                 {"context_id"},
                                 {"correlation_id"},
                                 {"graph_node_id"},
                                 {"thread_id"}});
  columns.insert(columns.end(), after);
  return columns;
}

}  // namespace

// In the order of LoggedEvent's alternatives.
const std::vector<EventTable>& event_tables() {
  static const std::vector<EventTable> tables{
      {"ranges",
       {{"name", true},
        {"path", true},
        {"domain", true},
        {"start_ns"},
        {"duration_ns"},
        {"thread_id"},
        {"is_mark"}}},
      {"calls",
       {{"api", true},
        {"start_ns"},
        {"duration_ns"},
        {"thread_id"},
        {"correlation_id"},
        {"result"}}},
      {"kernels", around_work({{"name", true}, {"short_name", true}}, {{"range_path", true},
                                                                       {"inherited"},
                                                                       {"grid_id"},
                                                                       {"grid_x"},
                                                                       {"grid_y"},
                                                                       {"grid_z"},
                                                                       {"block_x"},
                                                                       {"block_y"},
                                                                       {"block_z"},
                                                                       {"registers"},
                                                                       {"shared_bytes"}})},
      {"copies", around_work({{"direction", true}, {"bytes"}, {"count"}, {"pageable"}})},
      {"memsets", around_work({{"bytes"}})},
      {"allocations",
       {{"time_ns"}, {"kind", true}, {"bytes"}, {"live_bytes"}, {"address"}, {"range_path", true}}},
      {"errors",
       {{"time_ns"}, {"api", true}, {"code"}, {"name", true}, {"thread_id"}, {"range_path", true}}},
      {"samples", {{"time_ns"}, {"utilization"}, {"memory_used"}, {"milliwatts"}}}};
  return tables;
}

std::size_t table_of(const analysis::LoggedEvent& event) { return event.event.index(); }

void add_process_cells(const analysis::EventLog& log, std::uint32_t process,
                       std::vector<Cell>& row) {
  const analysis::LoggedProcess& known = log.processes[process];
  row.insert(row.end(), {text_cell(known.host), number_cell(known.pid),
                         known.rank ? Cell(*known.rank) : Cell()});
}

void add_device_cells(const analysis::EventLog& log, std::uint32_t device, std::vector<Cell>& row) {
  if (device == model::no_id) return row.resize(row.size() + device_columns.size());
  const analysis::DeviceRow& gpu = log.devices[device];
  row.insert(row.end(), {id_cell(gpu.metrics.device_id.value_or(model::no_id)),
                         gpu.uuid ? Cell(&*gpu.uuid) : Cell()});
}

void add_event_cells(analysis::EventLog& log, const analysis::LoggedEvent& event,
                     std::vector<Cell>& row) {
  std::visit(RowBuilder(log, event, row), event.event);
}

}  // namespace warpsight::exports
