#pragma once

#include <filesystem>
#include <optional>

#include "driver/cupti.hpp"

namespace warpsight::driver {

std::optional<std::filesystem::path> loaded_cupti();
/// PyTorch and JAX load CUPTI whether or not they profile.
bool has_framework_that_loads_cupti();

/// Loads the CUPTI that this program has loaded or would load, since any other with the same
/// soname would later be handed to the program in its place. Only where the program brings none
/// that works does it look to the system. Throws Error, saying where it looked and what to install.
/// `driver_version` is as cuDriverGetVersion gives it.
Cupti find_cupti(int driver_version);

}  // namespace warpsight::driver
