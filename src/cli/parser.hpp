#pragma once

#include <memory>
#include <span>
#include <variant>

#include "cli/command.hpp"

namespace warpsight::cli {

/// The command that the arguments choose, with its options set. Where they ask for help or are
/// wrong, it prints that and gives the exit status instead.
std::variant<Command*, int> parse(std::span<const std::unique_ptr<Command>> commands, int argc,
                                  char** argv);

}  // namespace warpsight::cli
