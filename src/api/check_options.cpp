#include "api/check_options.hpp"

#include <algorithm>

#include "arch/compatibility.hpp"
#include "arch/spelling.hpp"
#include "warpsight/device.hpp"

namespace warpsight::api {

CheckOptions check_options(const std::vector<std::string>& targets,
                           const std::optional<std::string>& driver,
                           const std::function<void(const std::string&)>& warn) {
  CheckOptions options;
  const auto add_target = [&](ComputeCapability gpu) {
    if (std::find(options.targets.begin(), options.targets.end(), gpu) == options.targets.end())
      options.targets.push_back(gpu);
  };
  for (const std::string& target : targets)
    add_target(arch::parse_target(target).target.compute_capability);
  if (driver) options.driver = arch::parse_driver(*driver);
  // A GPU that is named is taken to be another machine's, so this one's driver says nothing about
  // it.
  if (!targets.empty()) return options;
  try {
    for (const Device& gpu : Device::get_all_devices()) {
      if (const auto capability = gpu.cuda_compute_capability()) add_target(*capability);
    }
    if (!options.driver) options.driver = driver_info().cuda_version;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_driver) warn(error.what());
  }
  return options;
}

}  // namespace warpsight::api
