// Time by call stack, for pprof and for flame graph tools.
#include <fmt/format.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "base/text.hpp"
#include "export/exports.hpp"
#include "views/places.hpp"

namespace warpsight::exports {
namespace {

using timeline::StackTree;

// The field numbers are those of pprof's profile.proto.
namespace profile {
enum {
  sample_type = 1,
  sample = 2,
  location = 4,
  function = 5,
  strings = 6,
  comment = 13,
  default_type = 14
};
enum { type = 1, unit = 2 };                   // Of a sample type.
enum { locations = 1, values = 2 };            // Of a sample.
enum { id = 1, line = 4 };                     // Of a location.
enum { function_id = 1, line_number = 2 };     // Of a line.
enum { name = 2, system_name = 3, file = 4 };  // Of a function.
}  // namespace profile

// Innermost first.
std::vector<const StackTree::Label*> labels_from(const StackTree& tree,
                                                 const StackTree::Node& leaf) {
  std::vector<const StackTree::Label*> labels;
  for (const StackTree::Node* node = &leaf; node->label != nullptr;
       node = &tree.nodes[node->parent])
    labels.push_back(node->label);
  return labels;
}

}  // namespace

StackProfile stack_profile(const model::Source& source, const Cut& cut,
                           const resolve::OwnCode& own) {
  timeline::StackTimes times;
  auto log = std::make_unique<EventLog>(source, cut, own, [&](const LoggedEvent& logged) {
    const auto add = [&](const auto& event) {
      if constexpr (requires { times.add(logged.site, event); }) times.add(logged.site, event);
    };
    std::visit(add, logged.event);
    return true;
  });
  for (const model::Holding& held : log->held_at_peaks)
    times.hold(held.site, static_cast<std::uint64_t>(held.bytes));
  timeline::StackTree tree = times.tree(log->dictionary(), log->places());
  return {std::move(tree), std::move(log)};
}

void write_pprof(const StackProfile& source, OutputFile& out) {
  const StackTree host =
      timeline::host_tree(source.log->threads, source.log->dictionary(), source.log->places());
  std::map<StackTree::Label, std::size_t> labels = source.tree.labels;
  for (const auto& [label, number] : host.labels) labels.try_emplace(label, labels.size() + 1);
  std::string bytes;
  protozero::pbf_writer message(bytes);
  std::map<std::string, std::int64_t> strings;
  // It writes to `message`, so it must be called while no part of that is open.
  const auto string = [&](const std::string& text) {
    const auto [entry, added] = strings.try_emplace(text, strings.size());
    if (added) message.add_string(profile::strings, valid_utf8(text));
    return entry->second;
  };
  string("");
  for (const auto& [type, unit] : {std::pair(string("executions"), string("count")),
                                   std::pair(string("gpu_time"), string("nanoseconds")),
                                   std::pair(string("peak_memory"), string("bytes")),
                                   std::pair(string("host_time"), string("nanoseconds"))}) {
    protozero::pbf_writer kind(message, profile::sample_type);
    kind.add_int64(profile::type, type);
    kind.add_int64(profile::unit, unit);
  }
  message.add_int64(profile::default_type, string("gpu_time"));
  for (const views::WordedGap& gap : source.log->source_gaps()) {
    if (gap.kind == model::GapKind::sampled)
      message.add_int64(profile::comment, string(gap.sentence));
  }
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions;
  for (const auto& [label, number] : labels) {
    const std::string full = label.place.function.value_or("(unknown)");
    // pprof shortens a name that equals its system name as if it were C++, and `<module>` to
    // nothing.
    const auto name =
        string(label.kind == StackTree::Label::kernel ? short_kernel_name(full) : full);
    const auto file = string(label.place.file.value_or(""));
    const auto system_name = string(label.kind == StackTree::Label::kernel ? full : "");
    const auto [function, added] =
        functions.try_emplace({string(full), file}, functions.size() + 1);
    if (added) {
      protozero::pbf_writer about(message, profile::function);
      about.add_uint64(profile::id, function->second);
      about.add_int64(profile::name, name);
      about.add_int64(profile::system_name, system_name);
      about.add_int64(profile::file, file);
    }
    protozero::pbf_writer location(message, profile::location);
    location.add_uint64(profile::id, number);
    protozero::pbf_writer line(location, profile::line);
    line.add_uint64(profile::function_id, function->second);
    line.add_int64(profile::line_number, label.place.line.value_or(0));
  }
  for (const StackTree* tree : {&source.tree, &host}) {
    for (const StackTree::Node& node : tree->nodes) {
      if (!node.is_leaf()) continue;
      std::vector<std::uint64_t> locations;
      for (const auto* label : labels_from(*tree, node)) locations.push_back(labels.at(*label));
      std::array<std::uint64_t, 4> values{node.count, node.time, node.bytes, 0};
      if (tree == &host) values = {0, 0, 0, node.time};
      protozero::pbf_writer sample(message, profile::sample);
      sample.add_packed_uint64(profile::locations, locations.begin(), locations.end());
      sample.add_packed_uint64(profile::values, values.begin(), values.end());
    }
  }
  out.write(bytes);
}

void write_folded(const StackTree& tree, OutputFile& out) {
  std::map<const StackTree::Label*, std::string> texts;
  for (const auto& [label, number] : tree.labels) {
    std::string& text = texts[&label] =
        printable(label.kind == StackTree::Label::kernel ? short_kernel_name(*label.place.function)
                                                         : views::frame_text(label.place));
    std::replace(text.begin(), text.end(), ';', ',');
  }
  std::map<std::string, std::uint64_t> times;
  for (const StackTree::Node& node : tree.nodes) {
    if (!node.is_leaf() || node.label->kind == StackTree::Label::memory) continue;
    const auto labels = labels_from(tree, node);
    std::string stack;
    for (auto label = labels.rbegin(); label != labels.rend(); ++label)
      stack.append(stack.empty() ? "" : ";").append(texts.at(*label));
    times[stack] += node.time;
  }
  for (const auto& [stack, time] : times) out.write(fmt::format("{} {}\n", stack, time));
}

}  // namespace warpsight::exports
