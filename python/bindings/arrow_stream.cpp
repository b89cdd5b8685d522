#include <array>
#include <cerrno>

#include "arrow_abi.hpp"
#include "base/text.hpp"
#include "bindings.hpp"
#include "export/event_tables.hpp"

namespace warpsight::python {
namespace {

using exports::Cell;
using exports::EventColumn;

constexpr std::int64_t rows_per_batch = 64 << 10;
constexpr std::size_t text_per_batch = 16 << 20;
constexpr const char* capsule_name = "arrow_array_stream";

// A reader may move any child out and release it later, so each owns its own data.
template <class Owned, class Struct>
void release_owned(Struct* released) {
  for (std::int64_t index = 0; index < released->n_children; ++index) {
    if (Struct* child = released->children[index]; child->release != nullptr) child->release(child);
  }
  delete static_cast<Owned*>(released->private_data);
  released->release = nullptr;
}

template <class Struct>
struct Children {
  explicit Children(std::vector<Struct> all) : structs(std::move(all)) {
    for (Struct& child : structs) pointers.push_back(&child);
  }
  std::vector<Struct> structs;
  std::vector<Struct*> pointers;
  const void* no_validity = nullptr;
};

struct ColumnData {
  void add(const Cell& cell, std::int64_t row, bool is_text) {
    if (row % 8 == 0) validity.push_back(0);
    const bool known = !std::holds_alternative<std::monostate>(cell);
    if (known) validity.back() |= 1U << (row % 8);
    if (!known) ++nulls;
    if (!is_text) return numbers.push_back(known ? std::get<std::int64_t>(cell) : 0);
    if (known) text += *std::get<const std::string*>(cell);
    offsets.push_back(static_cast<std::int32_t>(text.size()));
  }

  std::vector<std::uint8_t> validity;
  std::vector<std::int64_t> numbers;
  std::vector<std::int32_t> offsets{0};
  std::string text;
  std::int64_t nulls = 0;
  std::array<const void*, 3> buffers{};
};

class EventStream {
 public:
  EventStream(std::shared_ptr<const model::Source> source, std::size_t table)
      : source_(std::move(source)),
        kind_(exports::event_tables().at(table).kind),
        columns_(exports::event_tables().at(table).columns) {
    for (const auto* more : {&exports::process_columns(), &exports::device_columns()})
      columns_.insert(columns_.end(), more->begin(), more->end());
  }

  void get_schema(ArrowSchema& schema) const {
    using Owned = Children<ArrowSchema>;
    std::vector<ArrowSchema> fields;
    fields.reserve(columns_.size());
    for (const EventColumn& column : columns_) {
      fields.push_back({.format = column.text ? "u" : "l",
                        .name = column.name,
                        .flags = arrow_nullable,
                        .release = release_owned<Owned>});
    }
    auto* owned = new Owned(std::move(fields));
    schema = {"+s",
              "",
              nullptr,
              0,
              std::ssize(columns_),
              owned->pointers.data(),
              nullptr,
              release_owned<Owned>,
              owned};
  }

  void get_next(ArrowArray& batch) {
    // Not before now, since readers open streams only to see their schema.
    if (!log_) log_.emplace(*source_, exports::Cut{}, kind_);
    answer_signals();
    std::vector<ColumnData> data(columns_.size());
    const std::int64_t rows = fill(data);
    batch = {};
    if (rows == 0) return;
    std::vector<ArrowArray> arrays;
    for (std::size_t column = 0; column < data.size(); ++column) {
      auto* own = new ColumnData(std::move(data[column]));
      const bool text = columns_[column].text;
      own->buffers = {own->validity.data(),
                      text ? static_cast<void*>(own->offsets.data()) : own->numbers.data(),
                      own->text.data()};
      arrays.push_back({rows, own->nulls, 0, text ? 3 : 2, 0, own->buffers.data(), nullptr, nullptr,
                        release_owned<ColumnData>, own});
    }
    using Owned = Children<ArrowArray>;
    auto* owned = new Owned(std::move(arrays));
    batch = {rows,
             0,
             0,
             1,
             std::ssize(columns_),
             &owned->no_validity,
             owned->pointers.data(),
             nullptr,
             release_owned<Owned>,
             owned};
  }

  std::string problem;

 private:
  std::int64_t fill(std::vector<ColumnData>& data) {
    std::int64_t rows = 0;

    for (std::size_t text = 0; rows < rows_per_batch && text < text_per_batch; ++rows) {
      const exports::LoggedEvent* event = log_->next();
      if (event == nullptr) break;

      text = 0;
      for (std::size_t column = 0; column < data.size(); ++column) {
        data[column].add(columns_[column].cell(*log_, *event), rows, columns_[column].text);
        text += data[column].text.size();
      }
    }
    return rows;
  }

  std::shared_ptr<const model::Source> source_;
  exports::EventKind kind_;
  std::vector<EventColumn> columns_;
  std::optional<exports::EventLog> log_;
};

EventStream& events_of(ArrowArrayStream* stream) {
  return *static_cast<EventStream*>(stream->private_data);
}

template <auto Step, class Out>
int guarded(ArrowArrayStream* stream, Out* out) noexcept try {
  (events_of(stream).*Step)(*out);
  return 0;
} catch (const nb::python_error&) {
  // It cannot cross the reader, so it is raised again once Python has control.
  PyErr_SetInterrupt();
  events_of(stream).problem = "interrupted";
  return EINTR;
} catch (const std::exception& error) {
  events_of(stream).problem = valid_utf8(error.what());
  return EIO;
}

}  // namespace

nb::object arrow_stream(std::shared_ptr<const model::Source> source, std::size_t table) {
  auto events = std::make_unique<EventStream>(std::move(source), table);
  auto* stream =
      new ArrowArrayStream{guarded<&EventStream::get_schema>, guarded<&EventStream::get_next>,
                           [](ArrowArrayStream* self) { return events_of(self).problem.c_str(); },
                           [](ArrowArrayStream* self) {
                             delete &events_of(self);
                             self->release = nullptr;
                           },
                           events.release()};
  return nb::capsule(stream, capsule_name, [](void* pointer) noexcept {
    const std::unique_ptr<ArrowArrayStream> unused(static_cast<ArrowArrayStream*>(pointer));
    if (unused->release != nullptr) unused->release(unused.get());
  });
}

}  // namespace warpsight::python
