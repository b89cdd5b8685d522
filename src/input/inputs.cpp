#include "input/inputs.hpp"

#include <set>

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "input/database.hpp"
#include "input/nsight_reader.hpp"
#include "trace/capture_reader.hpp"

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
         "{} is not a capture: the folder holds no segment files. Name the folder that "
         "`warpsight run` made.",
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
  if (start.starts_with("PK\x03\x04") || (start.size() > 262 && start.substr(257, 5) == "ustar")) {
    fail(ErrorKind::bad_input, "{} is an archive. Unpack it, and name the capture inside.", name);
  }
  fail(ErrorKind::bad_input,
       "{} is not a capture. Name a folder that `warpsight run` made, or an Nsight Systems SQLite "
       "export.",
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

// Sources are read one after another, so what one settles says nothing about the next.
class UnsettledSink : public trace::Sink {
 public:
  explicit UnsettledSink(trace::Sink& sink) : sink_(&sink) {}
  void begin_process(trace::ProcessId id, const trace::Process& process) override {
    sink_->begin_process(id, process);
  }
  void consume(trace::ProcessId id, const trace::Batch& batch) override {
    sink_->consume(id, batch);
  }
  void end_process(trace::ProcessId id, const trace::ProcessEnd& end) override {
    sink_->end_process(id, end);
  }
  void gap(const std::string& sentence) override { sink_->gap(sentence); }

 private:
  trace::Sink* sink_;
};

}  // namespace

Inputs::Inputs(const std::vector<fs::path>& paths) {
  std::unique_ptr<trace::CaptureReader> captures;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    require_file_or_folder(path);
    if (!seen.insert(fs::canonical(path)).second) continue;
    if (start_of(path).starts_with(Database::magic)) {
      sources_.push_back(std::make_unique<NsightReader>(path));
      continue;
    }
    if (!captures) captures = std::make_unique<trace::CaptureReader>();
    if (!captures->add(path)) refuse(path);
  }
  if (captures) sources_.push_back(std::move(captures));
}

void Inputs::read(trace::ReadContext& context, trace::Sink& sink) const {
  UnsettledSink unsettled(sink);
  for (const auto& source : sources_)
    source->read(context, sources_.size() == 1 ? sink : unsettled);
}

}  // namespace warpsight::input
