#include "views/devices.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "cli/command.hpp"

namespace warpsight::cli {
namespace {

class DevicesCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{"devices",
                "List this host's GPUs, or show all about one",
                "warpsight devices 0",
                {{"DEVICE", &name_, "", "An index, a UUID, a PCI bus id or cuda:N"},
                 {"--details", &details_, "", "Show all about every GPU"},
                 {"--topology", &topology_, "", "Show how the GPUs are connected"}}};
    printer_.add_options(usage.options);
    return usage;
  }

  int execute() override {
    const auto only = name_ ? std::optional(device::find_device(*name_)) : std::nullopt;
    const device::Survey survey = device::survey(only, depth(), topology_);
    if (survey.gpus.empty()) {
      fail(ErrorKind::driver,
           "the driver is loaded, but finds no GPU. In a container, pass one in.");
    }
    printer_.print([&] { return views::devices_page(survey); },
                   [&](render::Document& document) { views::describe_devices(survey, document); },
                   topology_ ? "topology" : "devices");
    const bool none_answers =
        std::all_of(survey.gpus.begin(), survey.gpus.end(),
                    [](const device::GpuState& gpu) { return gpu.error.has_value(); });
    return none_answers ? status::no_gpu : status::fine;
  }

 private:
  [[nodiscard]] device::Depth depth() const {
    if (details_ || (name_ && !topology_)) return device::Depth::details;
    return topology_ || printer_.for_scripts() ? device::Depth::identity : device::Depth::table;
  }

  std::optional<std::string> name_;
  bool details_ = false;
  bool topology_ = false;
  ResultPrinter printer_;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace warpsight::cli
