#pragma once

#include <filesystem>
#include <optional>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

std::optional<std::filesystem::path> loaded_cupti();

/// Loads the CUPTI that this program has loaded or would load, since any other with the same
/// soname would later be handed to the program in its place. Only where the program brings none
/// does it look to the system. Throws Error, saying where it looked and what to install.
SharedLibrary find_cupti(int driver_major);

}  // namespace warpsight::driver
