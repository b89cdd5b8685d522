#include "input/trace_events/pytorch_events.hpp"

#include "input/trace_events/event_args.hpp"
#include "model/cuda_calls.hpp"
#include "model/cuda_errors.hpp"
#include "model/frameworks/roles.hpp"
#include "model/measure_names.hpp"

namespace warpsight::input {
namespace {

enum class Category {
  unused,
  operation,
  old_operation,
  annotation,
  call,
  kernel,
  copy,
  memset,
  untimed_work,
  own
};

Category category_of(std::string_view name) {
  using enum Category;
  constexpr auto known =
      std::to_array<std::pair<std::string_view, Category>>({{"cpu_op", operation},
                                                            {"cuda_runtime", call},
                                                            {"kernel", kernel},
                                                            {"cuda_driver", call},
                                                            {"user_annotation", annotation},
                                                            {"gpu_memcpy", copy},
                                                            {"gpu_memset", memset},
                                                            {"warpsight", own},
                                                            {"gpu_untimed", untimed_work},
                                                            // Until 2022.
                                                            {"operator", old_operation},
                                                            {"runtime", call},
                                                            {"memcpy", copy},
                                                            {"memset", memset}});
  for (const auto& [spelling, category] : known) {
    const auto same = [](char letter, char lower) { return (letter | 0x20) == (lower | 0x20); };
    if (std::equal(name.begin(), name.end(), spelling.begin(), spelling.end(), same))
      return category;
  }
  return unused;
}

model::Measure measure_named(std::string_view name) {
  const auto* found =
      std::ranges::find_if(model::measures, [&](auto one) { return name_of(one) == name; });
  return found != model::measures.end() ? *found : model::Measure::traced;
}

bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Early traces file record_function under operators. Real operators but detach have a
// namespace, and autograd's nodes a sequence number.
bool is_annotation(Category category, const TraceEvent& event) {
  if (category == Category::operation) {
    return model::range_has(model::Role::profiler_step, event.name) ||
           model::range_has(model::Role::optimizer_call, event.name);
  }
  return category == Category::annotation ||
         (category == Category::old_operation && !has_text(event.name, "::") &&
          !event.name.starts_with("detach") &&
          EventArgs(event.args).id("Sequence number") == model::no_id);
}

// From a name such as "Memcpy HtoD (Pageable -> Device)", in which A is a CUDA array, or ROCm's
// "CopyHostToDevice".
model::Direction direction_in(std::string_view name) {
  using enum model::Direction;
  if (has_text(name, "HostToDevice")) return to_device;
  if (has_text(name, "DeviceToHost")) return from_device;
  if (has_text(name, "DeviceToDevice")) return on_device;
  const std::size_t to = name.find("to");
  if (to == 0 || to == std::string_view::npos || to + 2 >= name.size()) return other;
  const auto is_device = [](char side) { return side == 'D' || side == 'A'; };
  const char source = name[to - 1];
  const char target = name[to + 2];
  if (source == 'P') return peer;
  if (is_device(source)) return is_device(target) ? on_device : target == 'H' ? from_device : other;
  return source == 'H' && is_device(target) ? to_device : other;
}

}  // namespace

model::ThreadId thread_in(const TraceEvent& event, const EventArgs& args) {
  return model::ThreadId{args.id("thread", number_in<std::uint32_t>(event.tid, 0))};
}

model::NameId PyTorchEvents::range_name(std::string_view escaped) {
  return dictionary_->intern_range_name(unescape_json(escaped));
}

bool PyTorchEvents::needs(std::string_view category) const {
  return category_of(category) >= Category::annotation;
}

model::NameId PyTorchEvents::intern(std::string_view escaped) {
  return has_text(escaped, "\\") ? dictionary_->intern(unescape_json(escaped))
                                 : dictionary_->intern(escaped);
}

void PyTorchEvents::note(std::uint32_t track, model::NoteKind kind, std::int64_t value,
                         std::string_view text) {
  trace_->notes.emplace(track, model::Note{0, kind, value, intern(text)});
}

void PyTorchEvents::event(const TraceEvent& event) {
  if (event.phase == "M") {
    xla_.declare(event);
    return declare(event);
  }
  const Category category = category_of(event.category);
  const bool on_gpu = category >= Category::kernel && category != Category::own;
  if (!authorship_.follow(event, on_gpu)) return void(foreign_work_ += on_gpu ? 1 : 0);
  if (event.phase == "X" && event.category.empty()) return xla_.add(event);
  if (event.category == "cuda_profiler_range") trace_->counter_mode = true;
  if (event.category == "fwdbwd" || event.category == "forward_backward")
    return trace_->stacks.add_flow(event);
  if (event.category == "python_function")
    return trace_->stacks.add_python_call(event, *dictionary_);
  const bool complete = event.phase == "X";
  if (!complete && event.phase != "i") return;
  if (event.category == "cuda_sync") return add_sync(event);
  if (!complete && (event.name == "[memory]" || event.name == "[OutOfMemory]"))
    return add_tensor(event);
  if (category == Category::unused && event.category != "Trace") return;
  const auto start = microseconds_as_ns(event.start);
  if (!start) {
    if (category >= Category::annotation) ++timeless;
    return;
  }
  const std::int64_t duration =
      complete ? std::max(microseconds_as_ns(event.duration).value_or(-1), model::no_value) : -1;
  if (on_gpu) return add_work(event, *start, duration);
  trace_->reach(*start, duration);
  if (category == Category::own) {
    add_own(event, *start);
  } else if (category == Category::call) {
    add_call(event, *start, std::max<std::int64_t>(duration, 0));
  } else if (is_annotation(category, event)) {
    add_annotation(event, *start, duration);
  } else if (category != Category::unused) {
    trace_->tracks.of_host(event.pid);
    trace_->operators.add(event, *start, duration, *dictionary_);
    if (!model::range_has(model::Role::autograd_node, event.name)) return;
    trace_->stacks.add_autograd_node(event, *start, duration);
    if (trace_->autograd_threads.size() < 4096)
      trace_->autograd_threads.insert(model::ThreadId{number_in(event.tid, 0U)});
  }
}

void PyTorchEvents::finish(const std::string& file_name) {
  xla_.finish(file_name);
  if (xla_.is_xla() || !trace_->declared.empty()) authorship_.recognize();
  if (foreign_work_ > 0)
    trace_->gaps.push_back({model::GapKind::unreadable_events, foreign_work_, file_name});
}

void PyTorchEvents::add_annotation(const TraceEvent& event, std::int64_t start,
                                   std::int64_t duration) {
  const EventArgs args(event.args);
  if (args.flag("unclosed")) duration = model::no_value;
  const Annotation range{start,
                         duration,
                         thread_in(event, args),
                         range_name(event.name.empty() ? "(unnamed)" : event.name),
                         range_name(args.text("domain")),
                         event.phase == "i",
                         trace_->declared.empty() ? std::nullopt : std::optional(parent_in(args))};
  const std::int64_t length = duration >= 0 || range.mark ? duration : model::end_of_time;
  trace_->events.add({start, length, trace_->tracks.of_host(event.pid), range});
}

void PyTorchEvents::add_call(const TraceEvent& event, std::int64_t start, std::int64_t duration) {
  const model::NameId name = intern(event.name);
  const auto [known, added] = calls_.try_emplace(name);
  if (added) {
    const std::string_view plain = model::plain_call_name(dictionary_->text(name));
    known->second = {dictionary_->intern(plain), model::role_of_call(plain)};
  }
  const auto [api, role] = known->second;
  const EventCallKind ordering = role == model::CallRole::other
                                     ? event_call_kind(dictionary_->text(api))
                                     : EventCallKind::none;
  if (role == model::CallRole::other && ordering == EventCallKind::none) return;
  const EventArgs args(event.args);
  const std::uint32_t track = trace_->tracks.of_host(event.pid);
  StatedCall call{{.start = start,
                   .duration = duration,
                   .correlation = model::Correlation{args.id("correlation", 0)},
                   .thread = thread_in(event, args),
                   .api = api,
                   .result = args.id("result", 0),
                   .role = role}};
  if (ordering != EventCallKind::none)
    return trace_->events.add({start, duration, track, OrderingCall{call, ordering}});
  // Some mergers state it.
  if (trace_->tracks[track].calls == 0)
    trace_->tracks[track].rank = model::known_id(args.id("rank"));
  if (!trace_->declared.empty() && !args.text("site").empty()) {
    call.context = model::ContextId{args.id("context")};
    call.stream = model::StreamId{args.id("stream")};
    call.captured = args.flag("captured");
    call.site = site_in(args);
    call.inherited = args.flag("inherited");
    call.states_site = true;
  }
  trace_->add_call(track, call);
}

// The profiler writes these with enable_cuda_sync_events, under the GPU. What it lacks is -1.
void PyTorchEvents::add_sync(const TraceEvent& event) {
  const auto start = microseconds_as_ns(event.start);
  if (!start) return;
  const EventArgs args(event.args);
  const StatedWait wait{model::Correlation{args.id("correlation", 0)},
                        model::ContextId{args.id("context")}, model::StreamId{args.id("stream")},
                        model::StreamId{args.id("wait_on_stream")},
                        model::Correlation{args.id("wait_on_cuda_event_record_corr_id", 0)}};
  if (wait.stream == model::StreamId::none && wait.awaited_stream == model::StreamId::none) return;
  trace_->events.add({*start - StatedWait::lead, 0, trace_->tracks.of_gpu(event.pid), wait});
}

void PyTorchEvents::add_work(const TraceEvent& event, std::int64_t start, std::int64_t duration) {
  const EventArgs args(event.args);
  SortedEvent sorted{.track = trace_->tracks.of_gpu(event.pid)};
  const std::uint32_t pid = trace_->tracks[sorted.track].pid.number;
  const model::GpuWork work{start,
                            duration,
                            model::Correlation{args.id("correlation", 0)},
                            model::DeviceNumber{args.id("device", args.id("inDevice", pid))},
                            model::ContextId{args.id("context", args.id("inContext"))},
                            model::StreamId{args.id("stream", number_in(event.tid, model::no_id))},
                            model::NodeId{args.number("graph node id")},
                            static_cast<float>(args.number("variance")),
                            measure_named(args.text("measure"))};
  const Category category = category_of(event.category);
  if (category == Category::kernel) {
    model::Kernel kernel{work, intern(event.name), args.id("graph id", 0), args.number("grid id")};
    read_triple(args.text("grid"), kernel.grid_x, kernel.grid_y, kernel.grid_z);
    read_triple(args.text("block"), kernel.block_x, kernel.block_y, kernel.block_z);
    kernel.registers = args.id("registers per thread", 0);
    kernel.static_shared_bytes = args.id("shared memory", 0);  // PyTorch gives only the sum.
    sorted.event = kernel;
    if (trace_->graphs != nullptr) trace_->graphs->count(kernel);
    if (has_text(event.name, "ccl") && !args.text("Collective name").empty())
      add_collective(args, work, sorted.track);
  } else if (category == Category::copy) {
    sorted.event = model::Copy{work,
                               args.number("bytes"),
                               args.number("count", 1),
                               direction_in(event.name),
                               has_text(event.name, "Pageable"),
                               false,
                               args.text("bytes").empty()};
  } else if (category == Category::untimed_work) {
    sorted.event = model::UnknownWork{work};
  } else {
    sorted.event = model::Memset{work, args.number("bytes"), false, args.text("bytes").empty()};
  }
  trace_->add_work(sorted);
}

void PyTorchEvents::add_collective(const EventArgs& args, const model::GpuWork& work,
                                   std::uint32_t track) {
  constexpr auto sizes = std::to_array<std::pair<std::string_view, std::int64_t>>({{"Byte", 1},
                                                                                   {"Char", 1},
                                                                                   {"Bool", 1},
                                                                                   {"Float8", 1},
                                                                                   {"Short", 2},
                                                                                   {"Half", 2},
                                                                                   {"BFloat16", 2},
                                                                                   {"Int", 4},
                                                                                   {"Float", 4},
                                                                                   {"Long", 8},
                                                                                   {"Double", 8}});
  const std::string name = model::collective_name(unescape_json(args.text("Collective name")));
  const auto* size = std::ranges::find_if(
      sizes, [&](auto& known) { return args.text("dtype").starts_with(known.first); });
  // The size of a collective is that of one rank's share.
  const std::int64_t shares = name == "all_to_all" ? std::max(args.id("Group size", 1), 1U) : 1;
  const std::int64_t elements =
      args.signed_number(name.ends_with("scatter") ? "Out msg nelems" : "In msg nelems") / shares;
  const bool is_sized = size != sizes.end() && elements >= 0 && elements < std::int64_t{1} << 48U &&
                        !args.text("In msg nelems").empty();
  // It must come before its kernel.
  trace_->events.add(
      {work.start, 0, track,
       model::Collective{.start = work.start,
                         .name = dictionary_->intern(name),
                         .communicator = intern(args.text("Process Group Name")),
                         .bytes = is_sized ? elements * size->second : model::no_value,
                         .ranks = args.id("Group size", 0),
                         .correlation = work.correlation}});
}

void PyTorchEvents::add_tensor(const TraceEvent& event) {
  constexpr std::uint32_t cuda = 1;
  const EventArgs args(event.args);
  const auto time = microseconds_as_ns(event.start);
  if (!time || args.id("Device Type") != cuda || args.id("Device Id") == model::no_id) return;
  // Early traces lack the totals, and so all that was allocated before them.
  if (args.text("Total Allocated").empty()) return;
  const auto total = [&](std::string_view key) {
    return args.text(key).empty() ? model::no_value : args.signed_number(key);
  };
  const TensorEvent tensor{{.time = *time,
                            .bytes = args.signed_number("Bytes"),
                            .address = args.number("Addr"),
                            .allocated = total("Total Allocated"),
                            .reserved = total("Total Reserved"),
                            .device = model::DeviceNumber{args.id("Device Id")},
                            .refused = event.name != "[memory]"},
                           thread_in(event, args)};
  trace_->events.add({*time, 0, trace_->tracks.of_host(event.pid), tensor});
}

void PyTorchEvents::describe_device(const EventArgs& args, std::string_view key) {
  const model::DeviceNumber device{args.id(key)};
  trace_->devices[device] = {device,
                             args.id("id"),
                             intern(args.text("uuid")),
                             intern(args.text("name")),
                             args.id("numSms"),
                             args.number("totalGlobalMem")};
}

// The handler cannot tell a string from the object that it spells, so a misfit is passed over.
void PyTorchEvents::member(std::string_view key, std::string_view value) try {
  authorship_.follow(key, value);
  JsonCursor json(value);
  if (key == "baseTimeNanoseconds") {
    trace_->base_time = std::max<std::int64_t>(scaled_decimal(value, 0).value_or(0), 0);
  } else if (key == "host_name") {
    trace_->host = unescape_json(value);
  } else if (key == "deviceProperties") {
    json.array([&] { describe_device(EventArgs(json.value()), "id"); });
  } else if (key == "distributedInfo") {
    const EventArgs args(value);
    trace_->rank = model::known_id(args.id("rank"));
    trace_->world_size = model::known_id(args.id("world_size"));
  } else if (key == "WARNING" || key == "ERROR") {
    json.array([&] {
      if (has_text(json.value(), "Exceeded max GPU buffer count")) {
        note(model::no_id, model::NoteKind::gap, number_of(model::GapKind::profiler_buffers_full));
      }
    });
  }
} catch (const JsonProblem&) {  // It is ignored.
}

}  // namespace warpsight::input
