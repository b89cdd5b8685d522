// pause, resume and flush.
#include "capture/control.hpp"

#include <thread>

#include "base/fail.hpp"
#include "capture/capture_reader.hpp"
#include "cli/command.hpp"

namespace warpsight::cli {
namespace {

// The recorders look every 100 ms.
constexpr std::chrono::milliseconds time_to_act{250};

class ControlCommand : public Command {
 public:
  ControlCommand(capture::Request request, std::string name, std::string summary)
      : request_(request), name_(std::move(name)), summary_(std::move(summary)) {}

  Usage usage() override {
    return {name_,
            summary_,
            "warpsight " + name_ + " train.warpsight",
            {{"DIR", &capture_, "", "The capture of a running program", {}, true}}};
  }

  int execute() override {
    capture::CaptureReader reader;
    if (!std::filesystem::is_directory(capture_) || !reader.add(capture_)) {
      fail(ErrorKind::bad_input,
           "{} is not a capture. Name the folder that `warpsight run` is writing.", capture_);
    }
    if (!reader.is_live()) {
      fail(ErrorKind::bad_input, "the program of {} has ended, so there is nothing to {}.",
           capture_, name_);
    }
    capture::send_request(capture_, request_);
    std::this_thread::sleep_for(time_to_act);
    return status::fine;
  }

 private:
  capture::Request request_;
  std::string name_;
  std::string summary_;
  std::string capture_;
};

}  // namespace

std::unique_ptr<Command> pause_command() {
  return std::make_unique<ControlCommand>(capture::Request::pause, "pause",
                                          "Stop recording a running program's kernels and copies");
}

std::unique_ptr<Command> resume_command() {
  return std::make_unique<ControlCommand>(capture::Request::resume, "resume",
                                          "Start recording them again");
}

std::unique_ptr<Command> flush_command() {
  return std::make_unique<ControlCommand>(
      capture::Request::flush, "flush",
      "Write out what waits behind a hung kernel; unfinished kernels lose their times");
}

}  // namespace warpsight::cli
