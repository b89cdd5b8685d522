#include "input/inputs.hpp"

#include "base/fail.hpp"
#include "base/input_file.hpp"
#include "trace/capture_reader.hpp"

namespace warpsight::input {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path) {
  const std::string name = path.string();
  if (fs::is_directory(path)) {
    fail(ErrorKind::bad_input,
         "{} is not a capture: the folder holds no segment files. Name the folder that "
         "`warpsight run` made.",
         name);
  }
  std::string start;
  InputFile(path).read(512, start);
  if (start.empty()) {
    fail(ErrorKind::bad_input, "{} is not a capture: the file is empty. Copy it again.", name);
  }
  if (start.starts_with("PK\x03\x04") || (start.size() > 262 && start.substr(257, 5) == "ustar")) {
    fail(ErrorKind::bad_input, "{} is an archive. Unpack it, and name the capture inside.", name);
  }
  fail(ErrorKind::bad_input, "{} is not a capture. Name a folder that `warpsight run` made.", name);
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

}  // namespace

Inputs::Inputs(const std::vector<fs::path>& paths) {
  auto captures = std::make_unique<trace::CaptureReader>();
  for (const fs::path& path : paths) {
    require_file_or_folder(path);
    if (!captures->add(path)) refuse(path);
  }
  sources_.push_back(std::move(captures));
}

void Inputs::read(trace::Dictionary& dictionary, trace::Sink& sink) const {
  trace::ReadContext context{dictionary};
  for (const auto& source : sources_) source->read(context, sink);
}

}  // namespace warpsight::input
