// Finding a GPU, and saying what it is.
#include "base/fail.hpp"
#include "base/units.hpp"
#include "device/asking.hpp"
#include "driver/cuda.hpp"

namespace warpsight {

using device::Asking;
using device::nvml;

namespace {

std::string gpu_called(NvmlIndex index) { return fmt::format("GPU {}", index.value); }

nvmlDevice_t handle_at(NvmlIndex index) {
  if (const unsigned count = Device::count(); index.value >= count) {
    fail(ErrorKind::bad_input,
         "index {} is out of range: this host has {}. `warpsight devices` lists them.", index.value,
         count_of(count, "GPU"));
  }
  nvmlDevice_t handle = nullptr;
  nvml().check(nvml().handle_by_index(index.value, &handle), gpu_called(index));
  return handle;
}

Uuid uuid_at(void* handle, NvmlIndex index) {
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> text{};
  nvml().check(nvml().uuid(static_cast<nvmlDevice_t>(handle), text.data(), unsigned{text.size()}),
               gpu_called(index));
  return Uuid(text.data());
}

template <class Function>
NvmlIndex index_by(const Function& look_up, const std::string& id) {
  nvmlDevice_t handle = nullptr;
  const nvmlReturn_t result = look_up(id.c_str(), &handle);
  if (result == NVML_ERROR_NOT_FOUND || result == NVML_ERROR_INVALID_ARGUMENT) {
    fail(ErrorKind::bad_input, "this host has no GPU {}. `warpsight devices` lists those it has.",
         id);
  }
  nvml().check(result, id);
  unsigned index = 0;
  nvml().check(nvml().index(handle, &index), id);
  return NvmlIndex(index);
}

// Only libcuda knows how CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER number the GPUs.
std::vector<Uuid> uuids_by_ordinal() {
  const driver::Cuda& cuda = driver::Cuda::get();
  const CUresult result = cuda.init(0);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE) {
    fail(ErrorKind::driver,
         "cuInit failed with CUDA error {}. Check CUDA_VISIBLE_DEVICES and the driver.",
         static_cast<int>(result));
  }
  std::vector<Uuid> uuids;
  while (const auto uuid = cuda.uuid_of(static_cast<int>(uuids.size()))) uuids.emplace_back(*uuid);
  return uuids;
}

Uuid uuid_at(CudaOrdinal ordinal) {
  const std::vector<Uuid> uuids = uuids_by_ordinal();
  if (ordinal.value >= uuids.size()) {
    fail(ErrorKind::bad_input,
         "CUDA ordinal {} is out of range: CUDA sees {}. Check CUDA_VISIBLE_DEVICES.",
         ordinal.value, count_of(uuids.size(), "GPU"));
  }
  return uuids[ordinal.value];
}

}  // namespace

DriverInfo driver_info() {
  DriverInfo info;
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> text{};
  if (nvml().driver_version(text.data(), unsigned{text.size()}) == NVML_SUCCESS) {
    info.version = text.data();
  }
  if (int number = 0; nvml().cuda_version(&number) == NVML_SUCCESS) {
    info.cuda_version = {number / 1000, number % 1000 / 10};
  }
  return info;
}

Device::Device(NvmlIndex index)
    : index_(index), handle_(handle_at(index)), uuid_(uuid_at(handle_, index)) {}
Device::Device(const Uuid& uuid) : Device(index_by(nvml().handle_by_uuid, uuid.prefixed())) {}
Device::Device(const PciBusId& bus_id) : Device(index_by(nvml().handle_by_bus_id, bus_id.str())) {}
Device::Device(CudaOrdinal ordinal) : Device(uuid_at(ordinal)) {}

unsigned Device::count() {
  unsigned count = 0;
  nvml().check(nvml().device_count(&count), "NVML");
  return count;
}

std::vector<Device> Device::get_all_devices() {
  std::vector<Device> devices;
  for (unsigned index = 0, end = count(); index < end; ++index) {
    try {
      devices.emplace_back(NvmlIndex(index));
    } catch (const Error&) {  // One that is lost or forbidden is ignored, and hides no other.
    }
  }
  return devices;
}

std::optional<CudaOrdinal> Device::cuda_ordinal() const {
  const std::vector<Uuid> uuids = uuids_by_ordinal();
  for (unsigned ordinal = 0; ordinal < uuids.size(); ++ordinal) {
    if (uuids[ordinal] == uuid_) return CudaOrdinal(ordinal);
  }
  return std::nullopt;
}

std::optional<std::string> Device::name() const { return Asking(*this).text(nvml().name); }
std::optional<std::string> Device::serial() const { return Asking(*this).text(nvml().serial); }

DeviceArchitecture Device::architecture() const {
  using enum DeviceArchitecture;
  constexpr unsigned nvml_rubin = 13;  // NVML_DEVICE_ARCH_RUBIN, which CUDA 13.0's header lacks.
  const auto known = Asking(*this).value<nvmlDeviceArchitecture_t>(nvml().architecture);
  switch (known.value_or(NVML_DEVICE_ARCH_UNKNOWN)) {
      // clang-format off
    case NVML_DEVICE_ARCH_KEPLER: return Kepler;
    case NVML_DEVICE_ARCH_MAXWELL: return Maxwell;
    case NVML_DEVICE_ARCH_PASCAL: return Pascal;
    case NVML_DEVICE_ARCH_VOLTA: return Volta;
    case NVML_DEVICE_ARCH_TURING: return Turing;
    case NVML_DEVICE_ARCH_AMPERE: return Ampere;
    case NVML_DEVICE_ARCH_ADA: return Ada;
    case NVML_DEVICE_ARCH_HOPPER: return Hopper;
    case NVML_DEVICE_ARCH_BLACKWELL: return Blackwell;
    case nvml_rubin: return Rubin;
    case NVML_DEVICE_ARCH_UNKNOWN: return Unknown;
    default: return Unlisted;
      // clang-format on
  }
}

std::string_view to_string(DeviceArchitecture architecture) {
  constexpr std::array names{"Unknown", "Unlisted", "Kepler", "Maxwell", "Pascal",    "Volta",
                             "Turing",  "Ampere",   "Ada",    "Hopper",  "Blackwell", "Rubin"};
  return names.at(static_cast<std::size_t>(architecture));
}

std::optional<ComputeCapability> Device::cuda_compute_capability() const {
  ComputeCapability capability;
  if (!Asking(*this).answers(nvml().compute_capability, &capability.major, &capability.minor)) {
    return std::nullopt;
  }
  return capability;
}

}  // namespace warpsight
