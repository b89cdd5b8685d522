#include <string_view>

#include "cli/node.hpp"
#include "cli/parser.hpp"
#include "model/settings.hpp"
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
  if (argc == 4 && std::string_view(argv[1]) == warpsight::model::node_monitor_argument)
    run_node_monitor(argv[2], argv[3]);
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
