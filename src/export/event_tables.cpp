#include "export/event_tables.hpp"

#include <set>
#include "model/measure_names.hpp"

namespace warpsight::exports {
namespace {

using Columns = std::vector<EventColumn>;

Cell cell_of(std::integral auto value) { return static_cast<std::int64_t>(value); }
Cell cell_of(const std::string& text) { return text.empty() ? Cell() : Cell(&text); }
template <class Value>
Cell cell_of(const std::optional<Value>& value) {
  return value ? cell_of(*value) : Cell();
}

std::optional<std::uint64_t> unless_zero(std::uint64_t value) {
  return value == 0 ? std::nullopt : std::optional(value);
}
std::optional<std::int64_t> unless_negative(std::int64_t value) {
  return value < 0 ? std::nullopt : std::optional(value);
}

template <const auto& Values, class Value>
const std::string& stored_name(Value value) {
  static const auto names = [] {
    std::set<std::string, std::less<>> all{""};
    for (const Value known : Values) all.emplace(name_of(known));
    return all;
  }();
  return *names.find(name_of(value));
}

// What a column's reader gets.
template <class Event>
struct Row {
  EventLog& log;
  const LoggedEvent& logged;
  const Event* operator->() const { return std::get_if<Event>(&logged.event); }
  const Event& operator*() const { return std::get<Event>(logged.event); }
};

template <class Event>
struct TableBuilder : EventTable {
  static constexpr bool has_own_site = requires { Event::site; };
  explicit TableBuilder(const char* table)
      : EventTable{
            table, kind_of(Event{}), {}, has_own_site || std::is_base_of_v<model::GpuWork, Event>} {
  }

  template <class Read>
  TableBuilder& add(const char* column, bool text, Read read) {
    columns.push_back({column, text, [read](EventLog& log, const LoggedEvent& logged) {
                         return cell_of(read(Row<Event>{log, logged}));
                       }});
    return *this;
  }
};

// Text is passed by reference, since a cell points to it.
#define NUMBER(name, ...) add(name, false, [](const auto& row) { return __VA_ARGS__; })
#define TEXT(name, ...) add(name, true, [](const auto& row) -> auto& { return __VA_ARGS__; })

template <class Work>
TableBuilder<Work>& with_work_columns(TableBuilder<Work>& table) {
  return table.NUMBER("start_ns", row->timed() ? std::optional(row.logged.start) : std::nullopt)
      .NUMBER("duration_ns", unless_negative(row->duration))
      .NUMBER("stream_id", number_if_known(row->stream))
      .NUMBER("context_id", number_if_known(row->context))
      .NUMBER("correlation_id", number_of(row->correlation))
      .NUMBER("graph_node_id", number_if_known(row->graph_node))
      .NUMBER("thread_id", number_if_known(row.logged.thread));
}

template <class Work>
TableBuilder<Work>& with_measure(TableBuilder<Work>& table) {
  return table.TEXT("measure", stored_name<model::measures>(row->measure))
      .NUMBER("variance_ns2", row->measure == model::Measure::traced || !row->timed()
                                  ? std::nullopt
                                  : std::optional(whole_variance(*row)));
}

EventTable kernel_table() {
  return with_measure(
      with_work_columns(TableBuilder<model::Kernel>("kernels")
                            .TEXT("name", row.log.kernel_name(row->name))
                            .TEXT("short_name", row.log.kernel_short_name(row->name)))
          .TEXT("range_path", row.log.path_text(row.logged.site))
          .NUMBER("inherited", row.logged.inherited)
          .NUMBER("grid_id", unless_zero(row->grid_id))
          .NUMBER("grid_x", unless_zero(row->grid_x))
          .NUMBER("grid_y", unless_zero(row->grid_y))
          .NUMBER("grid_z", unless_zero(row->grid_z))
          .NUMBER("block_x", unless_zero(row->block_x))
          .NUMBER("block_y", unless_zero(row->block_y))
          .NUMBER("block_z", unless_zero(row->block_z))
          .NUMBER("registers", unless_zero(row->registers))
          .NUMBER("shared_bytes", row->static_shared_bytes + row->dynamic_shared_bytes)
          .TEXT("operator", row.log.operation(row.logged.site).name)
          .TEXT("shapes", row.log.operation(row.logged.site).shapes)
          .TEXT("dtypes", row.log.operation(row.logged.site).dtypes)
          .TEXT("arguments", row.log.text(row.logged.arguments)));
}

std::vector<EventTable> make_tables() {
  return {
      TableBuilder<model::Range>("ranges")
          .TEXT("name", row.log.text(row.log.node(row->path).name))
          .TEXT("path", row.log.path_text(row->path))
          .TEXT("domain", row.log.text(row.log.node(row->path).domain))
          .NUMBER("start_ns", row.logged.start)
          .NUMBER("duration_ns", unless_negative(row->duration))
          .NUMBER("thread_id", number_if_known(row->thread))
          .NUMBER("is_mark", row->mark),
      TableBuilder<model::Call>("calls")
          .TEXT("api", row.log.text(row->api))
          .NUMBER("start_ns", row.logged.start)
          .NUMBER("duration_ns", row->duration)
          .NUMBER("thread_id", number_if_known(row->thread))
          .NUMBER("correlation_id", number_of(row->correlation))
          .NUMBER("result", row.log.processes.at(row.logged.process).sees_failures
                                ? std::optional(row->result)
                                : std::nullopt)
          .NUMBER("stream_id", number_if_known(row->stream)),
      kernel_table(),
      with_measure(
          with_work_columns(TableBuilder<model::Copy>("copies")
                                .TEXT("direction", stored_name<model::directions>(row->direction))
                                .NUMBER("bytes", known_bytes(*row))
                                .NUMBER("count", row->count)
                                .NUMBER("pageable", row->pageable))),
      with_measure(with_work_columns(
          TableBuilder<model::Memset>("memsets").NUMBER("bytes", known_bytes(*row)))),
      TableBuilder<model::MemoryChange>("allocations")
          .NUMBER("time_ns", row.logged.start)
          .TEXT("kind", stored_name<model::memory_kinds>(row->kind))
          .NUMBER("bytes", row->bytes)
          .NUMBER("live_bytes", row.logged.level)
          .NUMBER("address", unless_zero(row->address))
          .TEXT("range_path", row.log.path_text(row->site)),
      TableBuilder<model::Failure>("errors")
          .NUMBER("time_ns", row.logged.start)
          .TEXT("api", row.log.text(row->api))
          .NUMBER("code", row->code)
          .TEXT("name", row.log.text(row->name))
          .NUMBER("thread_id", number_if_known(row->thread))
          .TEXT("range_path", row.log.path_text(row->site)),
      TableBuilder<model::Payload>("payloads")
          .NUMBER("time_ns", row.logged.start)
          .NUMBER("thread_id", number_if_known(row->thread))
          .TEXT("range_name", row.log.text(row->range))
          .TEXT("name", row.log.text(row->name))
          .NUMBER("integer_value", row->real ? std::nullopt : std::optional(row->value))
          .TEXT("real_value", row.log.text(row.logged.arguments)),
      TableBuilder<model::Sample>("samples")
          .NUMBER("time_ns", row.logged.start)
          .NUMBER("utilization", unless_negative(row->utilization))
          .NUMBER("memory_used", unless_negative(row->memory_used))
          .NUMBER("milliwatts", unless_negative(row->milliwatts))
          .NUMBER("sm_permille", unless_negative(row->sm_activity))
          .NUMBER("tensor_permille", unless_negative(row->tensor_activity))
          .NUMBER("dram_permille", unless_negative(row->dram_activity)),
      TableBuilder<model::UnknownWork>("untimed_work")
          .NUMBER("start_ns", row.logged.start)
          .NUMBER("duration_ns", unless_negative(row->duration))
          .NUMBER("stream_id", number_if_known(row->stream))
          .NUMBER("correlation_id", number_of(row->correlation)),
      TableBuilder<model::EventWait>("event_waits")
          .NUMBER("time_ns", row.logged.start)
          .NUMBER("thread_id", number_if_known(row->thread))
          .NUMBER("stream_id", number_if_known(row->stream))
          .NUMBER("awaited_stream_id", number_if_known(row->awaited_stream))
          .NUMBER("recorded_ns", row->recorded - row.log.processes.at(row.logged.process).origin)};
}

#undef NUMBER
#undef TEXT

template <class Member>
EventColumn process_column(const char* name, bool text, Member member) {
  return {name, text, [member](EventLog& log, const LoggedEvent& event) {
            return cell_of(log.processes.at(event.process).*member);
          }};
}

template <class Member>
EventColumn device_column(const char* name, bool text, Member member) {
  return {name, text, [member](EventLog& log, const LoggedEvent& event) {
            return event.gpu == resolve::GpuId::none ? Cell() : cell_of(log.gpu(event.gpu).*member);
          }};
}

}  // namespace

const std::vector<EventTable>& event_tables() {
  static const std::vector<EventTable> tables = make_tables();
  return tables;
}

const Columns& process_columns() {
  using resolve::Process;
  static const Columns columns{process_column("host", true, &Process::host),
                               process_column("pid", false, &Process::pid),
                               process_column("rank", false, &Process::rank),
                               process_column("job_id", true, &Process::job_id)};
  return columns;
}

const Columns& site_columns() {
  using Event = const LoggedEvent&;
  static const Columns columns{
      {"file", true,
       [](EventLog& log, Event event) { return cell_of(log.place(event.site).file); }},
      {"line", false,
       [](EventLog& log, Event event) { return cell_of(log.place(event.site).line); }},
      {"function", true,
       [](EventLog& log, Event event) { return cell_of(log.place(event.site).function); }},
      {"backward", false,
       [](EventLog& log, Event event) {
         return cell_of(log.dictionary().site(event.site).backward);
       }},
      {"stack", true,
       [](EventLog& log, Event event) { return cell_of(log.stack_text(event.site)); }, true}};
  return columns;
}

const Columns& device_columns() {
  static const Columns columns{device_column("device_id", false, &resolve::Gpu::shown_id),
                               device_column("uuid", true, &resolve::Gpu::uuid)};
  return columns;
}

}  // namespace warpsight::exports
