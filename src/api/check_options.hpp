#pragma once

#include <functional>
#include <string>
#include <vector>

#include "warpsight/check.hpp"

namespace warpsight::api {

/// From targets and a driver as people spell them. With no targets, it takes this machine's, and
/// gives `warn` any trouble but the lack of a driver. Throws Error for a bad spelling.
CheckOptions check_options(const std::vector<std::string>& targets,
                           const std::optional<std::string>& driver,
                           const std::function<void(const std::string&)>& warn);

}  // namespace warpsight::api
