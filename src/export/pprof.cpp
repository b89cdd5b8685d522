#include "export/pprof.hpp"

#include <protozero/pbf_writer.hpp>

#include "base/kernel_names.hpp"
#include "base/text.hpp"

namespace warpsight::exports {
namespace {

// The field numbers are those of pprof's profile.proto.
namespace profile {
enum {
  sample_type = 1,
  sample = 2,
  location = 4,
  function = 5,
  strings = 6,
  start = 9,
  duration = 10,
  period_type = 11,
  period = 12,
  comment = 13,
  default_type = 14
};
enum { type = 1, unit = 2 };                    // Of a sample type.
enum { locations = 1, values = 2, label = 3 };  // Of a sample.
enum { key = 1, text = 2 };                     // Of a label.
enum { id = 1, line = 4 };                      // Of a location.
enum { function_id = 1, line_number = 2 };      // Of a line.
enum { name = 2, system_name = 3, file = 4 };   // Of a function.
}  // namespace profile

}  // namespace

Pprof::Pprof(const std::vector<std::pair<std::string, std::string>>& kinds,
             std::size_t default_kind)
    : default_kind_(kinds.at(default_kind)) {
  string("");
  for (const auto& kind : kinds) add_kind(profile::sample_type, kind);
  protozero::pbf_writer(bytes_).add_int64(profile::default_type, string(default_kind_.first));
}

std::int64_t Pprof::string(const std::string& text) {
  const auto [entry, added] = strings_.try_emplace(text, strings_.size());
  if (added) protozero::pbf_writer(bytes_).add_string(profile::strings, valid_utf8(text));
  return entry->second;
}

void Pprof::add_kind(int field, const std::pair<std::string, std::string>& kind) {
  const std::int64_t type = string(kind.first);
  const std::int64_t unit = string(kind.second);
  protozero::pbf_writer message(bytes_);
  protozero::pbf_writer about(message, field);
  about.add_int64(profile::type, type);
  about.add_int64(profile::unit, unit);
}

void Pprof::add_comment(const std::string& text) {
  protozero::pbf_writer(bytes_).add_int64(profile::comment, string(text));
}

void Pprof::set_period(std::int64_t start, std::int64_t length) {
  add_kind(profile::period_type, default_kind_);
  protozero::pbf_writer message(bytes_);
  message.add_int64(profile::period, 1);
  message.add_int64(profile::start, start);
  message.add_int64(profile::duration, length);
}

std::uint64_t Pprof::location(const Place& place, bool is_kernel) {
  const auto [known, is_new] = locations_.try_emplace(place, locations_.size() + 1);
  if (!is_new) return known->second;
  const std::string full = place.function.value_or("(unknown)");
  // pprof shortens a name that equals its system name as if it were C++, and `<module>` to nothing.
  const auto name = string(is_kernel ? short_kernel_name(full) : full);
  const auto file = string(place.file.value_or(""));
  const auto system_name = string(is_kernel ? full : "");
  const auto [function, added] =
      functions_.try_emplace({string(full), file}, functions_.size() + 1);
  protozero::pbf_writer message(bytes_);
  if (added) {
    protozero::pbf_writer about(message, profile::function);
    about.add_uint64(profile::id, function->second);
    about.add_int64(profile::name, name);
    about.add_int64(profile::system_name, system_name);
    about.add_int64(profile::file, file);
  }
  protozero::pbf_writer location(message, profile::location);
  location.add_uint64(profile::id, known->second);
  protozero::pbf_writer line(location, profile::line);
  line.add_uint64(profile::function_id, function->second);
  line.add_int64(profile::line_number, place.line.value_or(0));
  return known->second;
}

void Pprof::add_sample(const std::vector<std::uint64_t>& stack,
                       const std::vector<std::uint64_t>& values,
                       const std::map<std::string, std::string>& labels) {
  std::map<std::int64_t, std::int64_t> texts;
  for (const auto& [key, text] : labels) texts[string(key)] = string(text);
  protozero::pbf_writer message(bytes_);
  protozero::pbf_writer sample(message, profile::sample);
  sample.add_packed_uint64(profile::locations, stack.begin(), stack.end());
  sample.add_packed_uint64(profile::values, values.begin(), values.end());
  for (const auto& [key, text] : texts) {
    protozero::pbf_writer label(sample, profile::label);
    label.add_int64(profile::key, key);
    label.add_int64(profile::text, text);
  }
}

}  // namespace warpsight::exports
