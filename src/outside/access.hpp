// What the right to trace a process lets one read of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace warpsight::outside {

/// As it was when the program started.
std::map<std::string, std::string> environment_of(std::uint32_t pid);
/// How to get that right, in a sentence or two.
std::string remedy_for_refusal(std::uint32_t pid);

}  // namespace warpsight::outside
