#include <array>

#include "cli/parser.hpp"
#include "warpsight/error.hpp"

namespace {

int status_of(warpsight::ErrorKind kind) {
  using enum warpsight::ErrorKind;
  return kind == bad_input || kind == io ? warpsight::cli::status::bad_input
                                         : warpsight::cli::status::no_gpu;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace warpsight::cli;
  try {
    const std::array commands{run_command(),     pause_command(),  resume_command(),
                              flush_command(),   report_command(), which_command(),
                              diff_command(), export_command(), top_command(), serve_command(), devices_command(), arch_command(),   check_command()};
    const auto parsed = parse(commands, argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    return std::get<Command*>(parsed)->execute();
  } catch (const warpsight::Error& error) {
    print_message(error.what());
    return status_of(error.kind());
  } catch (const std::exception& error) {
    print_message(error.what());
    return status::bad_input;
  }
}
