#include "input/inputs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/input_file.hpp"
#include "input/format.hpp"

namespace warpsight::input {
namespace {

namespace fs = std::filesystem;

std::string start_of(const fs::path& path) {
  std::string start;
  if (!fs::is_directory(path)) InputFile(path).read(512, start);
  return start;
}

using Formats = std::vector<std::unique_ptr<Format>>;

Formats all_formats(const Progress& progress) {
  Formats formats;
#define WARPSIGHT_FORMAT(name) formats.push_back(name##_format(progress));
#include "input/formats.inc"
#undef WARPSIGHT_FORMAT
  return formats;
}

// As in "a, b or c".
std::string listed_names(const Formats& formats, std::string_view Format::Names::* kind,
                         std::string_view separator, std::string_view last_separator) {
  std::vector<std::string_view> words;
  for (const auto& format : formats) {
    const Format::Names names = format->names();
    if (!(names.*kind).empty())
      words.insert(names.named_first ? words.begin() : words.end(), names.*kind);
  }
  std::string list;
  for (std::size_t word = 0; word < words.size(); ++word) {
    if (word > 0) list += word + 1 < words.size() ? separator : last_separator;
    list += words[word];
  }
  return list;
}

[[noreturn]] void refuse(const Candidate& candidate, const Formats& formats) {
  const std::string name = candidate.path.string();
  if (fs::is_directory(candidate.path)) {
    fail(ErrorKind::bad_input,
         "{} is not a capture: the folder holds no {}. Name the folder that `warpsight run` made.",
         name, listed_names(formats, &Format::Names::in_folder, ", no ", " and no "));
  }
  for (const auto& format : formats) format->advise(candidate);
  const std::string& start = candidate.start;
  if (start.empty()) {
    fail(ErrorKind::bad_input, "{} is not a capture: the file is empty. Copy it again.", name);
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    fail(ErrorKind::bad_input, "{} is UTF-16 text. If it is a trace, save it as UTF-8.", name);
  }
  if (start.starts_with("PK\x03\x04") || starts_as_tar(start)) {
    fail(ErrorKind::bad_input, "{} is an archive. Unpack it, and name the capture inside.", name);
  }
  fail(ErrorKind::bad_input, "{} is not a capture. Name {}.", name,
       listed_names(formats, &Format::Names::input, ", ", " or "));
}

void require_file_or_folder(const fs::path& path) {
  std::error_code problem;
  const fs::file_status status = fs::status(path, problem);
  if (problem) {
    fail(ErrorKind::io, "cannot read {}: {}. Check the path.", path.string(), problem.message());
  }
  if (!is_directory(status) && !is_regular_file(status)) {
    fail(ErrorKind::bad_input, "{} is a pipe or a device. Save it to a file, and name that.",
         path.string());
  }
}

// Parts are read one after another, so what one settles holds only until a later one that may have
// used the same GPU begins. A GPU with no UUID is joined with no other.
class InputSink : public model::Sink {
 public:
  InputSink(model::Sink& sink, const model::Dictionary& dictionary, bool one_order,
            std::span<const Inputs::OutlinedPart> later, const Progress& progress)
      : sink_(&sink),
        dictionary_(&dictionary),
        one_order_(one_order),
        later_(later),
        progress_(&progress) {}

  void begin_process(model::ProcessId id, const model::Process& process) override {
    sink_->begin_process(id, process);
  }
  void consume(model::ProcessId id, const model::Batch& batch) override {
    if (*progress_) (*progress_)(std::nullopt);
    for (const model::DeviceInfo& device : batch.devices) {
      if (device.uuid == model::NameId::none) continue;
      std::int64_t& limit = limits_.try_emplace(id, model::end_of_time).first->second;
      limit = std::min(limit, next_use_of(dictionary_->text(device.uuid)));
    }
    sink_->consume(id, batch);
  }
  void settle(model::ProcessId id, std::int64_t time) override {
    const auto limit = limits_.find(id);
    sink_->settle(id, limit == limits_.end() ? time : std::min(time, limit->second));
  }
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override {
    sink_->end_process(id, end);
  }
  void end_host(const std::string& host) override {
    if (one_order_ && later_.empty()) sink_->end_host(host);
  }
  void gap(const model::Gap& lack) override { sink_->gap(lack); }

 private:
  [[nodiscard]] std::int64_t next_use_of(std::string_view uuid) const {
    if (!one_order_) return 0;
    for (const auto& [outline, part] : later_) {
      if (!outline.gpus || outline.gpus->contains(uuid)) return outline.begins;
    }
    return model::end_of_time;
  }

  model::Sink* sink_;
  const model::Dictionary* dictionary_;
  bool one_order_;
  std::span<const Inputs::OutlinedPart> later_;
  const Progress* progress_;
  std::map<model::ProcessId, std::int64_t> limits_;
};

}  // namespace

Inputs::Inputs(const std::vector<fs::path>& paths, Progress progress)
    : progress_(std::move(progress)) {
  Formats formats = all_formats(progress_);
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    require_file_or_folder(path);
    if (!seen.insert(fs::canonical(path)).second) continue;
    const Candidate candidate{path, start_of(path)};
    const auto claims = [&](const auto& format) { return format->claim(candidate); };
    if (std::none_of(formats.begin(), formats.end(), claims)) refuse(candidate, formats);
  }
  for (auto& format : formats) {
    for (auto& part : format->take_parts()) parts_.push_back({{}, std::move(part)});
  }
  if (parts_.size() < 2) return;
  for (auto& [outline, part] : parts_) outline = part->outline();
  std::stable_sort(parts_.begin(), parts_.end(),
                   [](auto& a, auto& b) { return a.outline.begins < b.outline.begins; });
}

void Inputs::read(model::ReadContext& context, model::Sink& sink) const {
  for (std::span rest(parts_); !rest.empty(); rest = rest.subspan(1)) {
    const Part& part = *rest.front().part;
    InputSink forwarding(sink, context.dictionary, part.has_one_time_order(), rest.subspan(1),
                         progress_);
    part.read(context, forwarding);
  }
}

}  // namespace warpsight::input
