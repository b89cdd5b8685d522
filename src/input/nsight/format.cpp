#include "input/format.hpp"

#include "base/fail.hpp"
#include "input/nsight/database.hpp"
#include "input/nsight/nsight_reader.hpp"

namespace warpsight::input {
namespace {

std::string shell_quoted(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`&|;<>()*?[]{}!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

class NsightFormat : public Format {
 public:
  [[nodiscard]] Names names() const override { return {"an Nsight Systems SQLite export"}; }

  bool claim(const Candidate& candidate) override {
    if (!candidate.start.starts_with(Database::magic)) return false;
    exports_.push_back(candidate.path);
    return true;
  }

  [[nodiscard]] std::size_t source_count() const override { return exports_.size(); }

  void read(model::ReadContext& context, model::Sink& sink) const override {
    for (const std::filesystem::path& path : exports_) NsightReader(path).read(context, sink);
  }

  void advise(const Candidate& candidate) const override {
    const auto& [path, start] = candidate;
    if (!start.starts_with("NVIDIA Tegra Profiler Report") && path.extension() != ".nsys-rep")
      return;
    fail(
        ErrorKind::bad_input,
        "{} is a report in Nsight Systems' own format. Convert it first: nsys export --type sqlite "
        "--output {} {}",
        path.string(), shell_quoted(std::filesystem::path(path).replace_extension(".sqlite")),
        shell_quoted(path));
  }

 private:
  std::vector<std::filesystem::path> exports_;
};

}  // namespace

std::unique_ptr<Format> nsight_format(const Progress& /*progress*/) {
  return std::make_unique<NsightFormat>();
}

}  // namespace warpsight::input
