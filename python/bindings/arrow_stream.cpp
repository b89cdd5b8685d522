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
  if (Struct* dictionary = released->dictionary;
      dictionary != nullptr && dictionary->release != nullptr)
    dictionary->release(dictionary);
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
  void add(const Cell& cell, bool is_text) {
    const std::int64_t row = rows++;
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
  std::int64_t rows = 0;
  std::int64_t nulls = 0;
  std::array<const void*, 3> buffers{};
  ArrowArray dictionary{};
};

ArrowArray array_of(ColumnData data, bool is_text, std::optional<ArrowArray> dictionary = {}) {
  auto* own = new ColumnData(std::move(data));
  own->buffers = {own->validity.data(),
                  is_text ? static_cast<void*>(own->offsets.data()) : own->numbers.data(),
                  own->text.data()};
  if (dictionary) own->dictionary = *dictionary;
  return {own->rows,
          own->nulls,
          0,
          is_text ? 3 : 2,
          0,
          own->buffers.data(),
          nullptr,
          dictionary ? &own->dictionary : nullptr,
          release_owned<ColumnData>,
          own};
}

// One column of one batch. A column that repeats is numbers into a dictionary of its texts.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const EventColumn& column) : column_(&column) {}

  void add(const Cell& cell) {
    const auto* text = std::get_if<const std::string*>(&cell);
    if (!column_->repeats || text == nullptr) return cells_.add(cell, holds_text());
    const auto [entry, added] = numbers_.try_emplace(*text, texts_.rows);
    if (added) texts_.add(cell, true);
    cells_.add(entry->second, false);
  }
  [[nodiscard]] std::size_t text_size() const { return cells_.text.size() + texts_.text.size(); }
  ArrowArray finish() {
    if (!column_->repeats) return array_of(std::move(cells_), holds_text());
    return array_of(std::move(cells_), false, array_of(std::move(texts_), true));
  }

 private:
  [[nodiscard]] bool holds_text() const { return column_->text && !column_->repeats; }

  const EventColumn* column_;
  ColumnData cells_, texts_;
  std::unordered_map<const std::string*, std::int64_t> numbers_;
};

ArrowSchema field_of(const EventColumn& column) {
  ArrowSchema field{.format = column.text ? "u" : "l",
                    .name = column.name,
                    .flags = arrow_nullable,
                    .release = release_owned<ArrowSchema>};
  if (column.repeats) {
    field.private_data = field.dictionary = new ArrowSchema(field);
    field.format = "l";
  }
  return field;
}

class EventStream {
 public:
  EventStream(std::shared_ptr<const model::Source> source, resolve::OwnCode own, std::size_t table)
      : source_(std::move(source)),
        own_(std::move(own)),
        kind_(exports::event_tables().at(table).kind),
        columns_(exports::event_tables().at(table).columns) {
    for (const auto* more : {&exports::process_columns(), &exports::device_columns()})
      columns_.insert(columns_.end(), more->begin(), more->end());
    if (exports::event_tables().at(table).has_site)
      columns_.insert(columns_.end(), exports::site_columns().begin(),
                      exports::site_columns().end());
  }

  void get_schema(ArrowSchema& schema) const {
    using Owned = Children<ArrowSchema>;
    std::vector<ArrowSchema> fields;
    fields.reserve(columns_.size());
    for (const EventColumn& column : columns_) fields.push_back(field_of(column));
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
    if (!log_)
      log_.emplace(*source_, exports::Cut{}, own_, [this](const exports::LoggedEvent& event) {
        return exports::kind_of(event.event) != kind_;
      });
    answer_signals();
    std::vector<ColumnBuilder> data(columns_.begin(), columns_.end());
    const std::int64_t rows = fill(data);
    batch = {};
    if (rows == 0) return;
    std::vector<ArrowArray> arrays;
    arrays.reserve(data.size());
    for (ColumnBuilder& column : data) arrays.push_back(column.finish());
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
  std::int64_t fill(std::vector<ColumnBuilder>& data) {
    std::int64_t rows = 0;

    for (std::size_t text = 0; rows < rows_per_batch && text < text_per_batch; ++rows) {
      const exports::LoggedEvent* event = log_->next();
      if (event == nullptr) break;

      text = 0;
      for (std::size_t column = 0; column < data.size(); ++column) {
        data[column].add(columns_[column].cell(*log_, *event));
        text += data[column].text_size();
      }
    }
    return rows;
  }

  std::shared_ptr<const model::Source> source_;
  resolve::OwnCode own_;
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

nb::object arrow_stream(std::shared_ptr<const model::Source> source, resolve::OwnCode own,
                        std::size_t table) {
  auto events = std::make_unique<EventStream>(std::move(source), std::move(own), table);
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
