#include "input/format.hpp"

#include "base/fail.hpp"
#include "input/nsight/database.hpp"
#include "input/nsight/nsight_processes.hpp"
#include "input/nsight/nsight_reader.hpp"

namespace warpsight::input {
namespace {

std::string shell_quoted(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`&|;<>()*?[]{}!#~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

class NsightPart : public Part {
 public:
  explicit NsightPart(std::filesystem::path path) : path_(std::move(path)) {}

  void read(model::ReadContext& context, model::Sink& sink) const override {
    NsightReader(path_).read(context, sink);
  }

  [[nodiscard]] Outline outline() const override {
    const Database database(path_);
    model::Dictionary dictionary;
    model::ReadContext context{dictionary};
    GpuList list;
    NsightProcesses processes(database, context, list);
    processes.deliver(0);
    Outline outline{processes.origin(), std::set<std::string, std::less<>>()};
    for (const model::NameId uuid : list.uuids) outline.gpus->emplace(dictionary.text(uuid));
    return outline;
  }

 private:
  struct GpuList : model::Sink {
    void begin_process(model::ProcessId, const model::Process&) override {}
    void consume(model::ProcessId, const model::Batch& batch) override {
      for (const model::DeviceInfo& device : batch.devices) uuids.push_back(device.uuid);
    }
    void end_process(model::ProcessId, const model::ProcessEnd&) override {}
    void gap(const model::Gap&) override {}

    std::vector<model::NameId> uuids;
  };

  std::filesystem::path path_;
};

class NsightFormat : public Format {
 public:
  [[nodiscard]] Names names() const override { return {"an Nsight Systems SQLite export"}; }

  bool claim(const Candidate& candidate) override {
    if (!candidate.start.starts_with(Database::magic)) return false;
    exports_.push_back(std::make_unique<NsightPart>(candidate.path));
    return true;
  }

  Parts take_parts() override { return std::move(exports_); }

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
  Parts exports_;
};

}  // namespace

std::unique_ptr<Format> nsight_format(const Progress& /*progress*/) {
  return std::make_unique<NsightFormat>();
}

}  // namespace warpsight::input
