#include "input/inputs.hpp"

#include <algorithm>
#include <set>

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

// Sources are read one after another, so what one settles says nothing about a GPU that the next
// may have used too. A GPU with no UUID is joined with no other.
class InputSink : public model::Sink {
 public:
  InputSink(model::Sink& sink, bool only_source, const Progress& progress)
      : sink_(&sink), only_source_(only_source), progress_(&progress) {}

  void begin_process(model::ProcessId id, const model::Process& process) override {
    sink_->begin_process(id, process);
  }
  void consume(model::ProcessId id, const model::Batch& batch) override {
    if (*progress_) (*progress_)(std::nullopt);
    for (const model::DeviceInfo& device : batch.devices) {
      if (device.uuid != model::NameId::none) with_uuid_.insert(id);
    }
    sink_->consume(id, batch);
  }
  void settle(model::ProcessId id, std::int64_t time) override {
    if (only_source_ || !with_uuid_.contains(id)) sink_->settle(id, time);
  }
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override {
    sink_->end_process(id, end);
  }
  void end_host(const std::string& host) override {
    if (only_source_) sink_->end_host(host);
  }
  void gap(const model::Gap& lack) override { sink_->gap(lack); }

 private:
  model::Sink* sink_;
  bool only_source_;
  const Progress* progress_;
  std::set<model::ProcessId> with_uuid_;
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
  std::size_t source_count = 0;
  for (auto& format : formats) {
    source_count += format->source_count();
    if (format->source_count() > 0) sources_.push_back(std::move(format));
  }
  only_source_ = source_count == 1;
}

void Inputs::read(model::ReadContext& context, model::Sink& sink) const {
  InputSink forwarding(sink, only_source_, progress_);
  for (const auto& source : sources_) source->read(context, forwarding);
}

}  // namespace warpsight::input
