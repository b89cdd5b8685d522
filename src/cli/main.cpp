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
    const auto commands = all_commands();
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
