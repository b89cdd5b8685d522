#include "driver/cuda.hpp"

#include "base/fail.hpp"

namespace warpsight::driver {

const Cuda& Cuda::get() {
  // Never destroyed, since exit handlers still call it.
  static const Cuda* const cuda = [] {
    SharedLibrary driver("libcuda.so.1");
    if (!driver) {
      fail(ErrorKind::no_driver,
           "no NVIDIA driver: libcuda.so.1 cannot be loaded. Install the driver or, in a "
           "container, pass the GPUs in (docker run --gpus all).");
    }
    return new Cuda{std::move(driver)};
  }();
  return *cuda;
}

std::optional<std::string> Cuda::uuid_of(int ordinal) const {
  CUdevice handle = 0;
  CUuuid uuid{};
  if (device(&handle, ordinal) != CUDA_SUCCESS || device_uuid(&uuid, handle) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  std::string text = "GPU";
  for (int byte = 0; byte < 16; ++byte) {
    if (byte == 0 || byte == 4 || byte == 6 || byte == 8 || byte == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[byte]));
  }
  return text;
}

}  // namespace warpsight::driver
