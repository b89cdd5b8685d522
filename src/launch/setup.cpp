#include "launch/setup.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/units.hpp"
#include "driver/cuda.hpp"
#include "driver/cupti.hpp"
#include "driver/nvml.hpp"
#include "launch/recorder_library.hpp"
#include "launch/trial_recording.hpp"
#include "warpsight/device.hpp"

namespace warpsight::launch {
namespace {

template <class Function>
std::string library_of(Function* function) {
  return driver::binary_holding(reinterpret_cast<const void*>(function));
}

void check_driver(SetupCheck& check) {
  const driver::Cuda& cuda = driver::Cuda::get();
  int version = 0;
  cuda.driver_version(&version);
  check.version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  check.path = library_of(cuda.init);
  if (const CUresult result = cuda.init(0); result != CUDA_SUCCESS) {
    fail(ErrorKind::no_driver,
         "CUDA does not start (error {}). Check CUDA_VISIBLE_DEVICES and, in a container, --gpus.",
         static_cast<int>(result));
  }
  if (version < 12'000)
    fail(ErrorKind::driver, "recording needs CUDA 12. Upgrade the driver to 525 or later.");
}

void check_nvml(SetupCheck& check) {
  check.path = library_of(driver::Nvml::get().error_string);
  check.version = fmt::format("{}, {}", driver_info().version.value_or("unknown"),
                              count_of(Device::count(), "GPU"));
  for (unsigned index = 0; index < Device::count(); ++index) std::ignore = Device(NvmlIndex(index));
}

void check_cupti(SetupCheck& check) try {
  const driver::Cupti& cupti = driver::Cupti::get();
  check.path = library_of(cupti.get_version);
  check.version = fmt::format("API {}", cupti.api_version());
} catch (const Error& error) {
  if (error.kind() != ErrorKind::no_driver) throw;
  fail(error.kind(),
       "it cannot be tried without a driver. PyTorch and JAX bring it; otherwise install "
       "warpsight[cu13] or warpsight[cu12], to suit the driver.");
}

void check_recorder(SetupCheck& check) {
  check.path = recorder_library();
  check.version = WARPSIGHT_VERSION;
  refuse_other_profiler(true);
}

std::optional<std::string> trial_problem() try {
  refuse_other_profiler(true);
  record_trial_kernel();
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

}  // namespace

std::vector<SetupCheck> check_setup() {
  // It forks, so it comes before this process starts CUDA.
  const std::optional<std::string> trial = trial_problem();
  std::vector<SetupCheck> checks;
  for (const auto& [name, run] :
       {std::pair("driver", &check_driver), std::pair("nvml", &check_nvml),
        std::pair("cupti", &check_cupti), std::pair("recorder", &check_recorder)}) {
    SetupCheck& check = checks.emplace_back(SetupCheck{name});
    try {
      run(check);
    } catch (const Error& error) {
      check.problem = error.what();
    }
    check.found = check.path.has_value();
  }
  const auto stops_recording = [](const SetupCheck& check) {
    return check.problem && check.name != "nvml";
  };
  if (std::none_of(checks.begin(), checks.end(), stops_recording)) checks.back().problem = trial;
  return checks;
}

}  // namespace warpsight::launch
