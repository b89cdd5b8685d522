#include "input/inputs.hpp"

#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/input_file.hpp"
#include "capture/capture_reader.hpp"
#include "input/nsight/database.hpp"
#include "input/nsight/nsight_reader.hpp"
#include "input/pytorch/pytorch_reader.hpp"

namespace warpsight::input {
namespace {

namespace fs = std::filesystem;

std::string start_of(const fs::path& path) {
  std::string start;
  if (!fs::is_directory(path)) InputFile(path).read(512, start);
  return start;
}

std::string shell_quoted(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`&|;<>()*?[]{}!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

[[noreturn]] void refuse(const fs::path& path) {
  const std::string name = path.string();
  if (fs::is_directory(path)) {
    fail(ErrorKind::bad_input,
         "{} is not a capture: the folder holds no segment files and no PyTorch traces. Name the "
         "folder that `warpsight run` made.",
         name);
  }
  const std::string start = start_of(path);
  if (start.starts_with("NVIDIA Tegra Profiler Report") || path.extension() == ".nsys-rep") {
    fail(
        ErrorKind::bad_input,
        "{} is a report in Nsight Systems' own format. Convert it first: nsys export --type sqlite "
        "--output {} {}",
        name, shell_quoted(fs::path(path).replace_extension(".sqlite")), shell_quoted(name));
  }
  if (start.empty()) {
    fail(ErrorKind::bad_input, "{} is not a capture: the file is empty. Copy it again.", name);
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    fail(ErrorKind::bad_input, "{} is UTF-16 text. If it is a trace, save it as UTF-8.", name);
  }
  if (start.starts_with("PK\x03\x04") || starts_as_tar(start)) {
    fail(ErrorKind::bad_input, "{} is an archive. Unpack it, and name the capture inside.", name);
  }
  fail(ErrorKind::bad_input,
       "{} is not a capture. Name a folder that `warpsight run` made, an Nsight Systems SQLite "
       "export or a PyTorch profiler trace.",
       name);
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
  void gap(const std::string& sentence) override { sink_->gap(sentence); }

 private:
  model::Sink* sink_;
  bool only_source_;
  const Progress* progress_;
  std::set<model::ProcessId> with_uuid_;
};

}  // namespace

Inputs::Inputs(const std::vector<fs::path>& paths, Progress progress)
    : progress_(std::move(progress)) {
  auto captures = std::make_unique<capture::CaptureReader>();
  auto traces = std::make_unique<PyTorchReader>(progress_);
  bool any_capture = false;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    require_file_or_folder(path);
    if (!seen.insert(fs::canonical(path)).second) continue;
    if (start_of(path).starts_with(Database::magic)) {
      sources_.push_back(std::make_unique<NsightReader>(path));
    } else if (captures->add(path)) {
      any_capture = true;
    } else if (!traces->add(path)) {
      refuse(path);
    }
  }
  only_source_ = sources_.size() + (any_capture ? 1 : 0) + traces->file_count() == 1;
  if (any_capture) sources_.push_back(std::move(captures));
  sources_.push_back(std::move(traces));
}

void Inputs::read(model::ReadContext& context, model::Sink& sink) const {
  InputSink forwarding(sink, only_source_, progress_);
  for (const auto& source : sources_) source->read(context, forwarding);
}

}  // namespace warpsight::input
