#include "bindings.hpp"
#include "warpsight/device.hpp"
#include "warpsight/memory.hpp"

namespace warpsight::python {
namespace {

// The members of a reading as a tuple, or None.
template <class Reading, class... Members>
auto members_of(std::optional<Reading> (Device::*read)() const, Members... members) {
  return [=](const Device& gpu) {
    const std::optional<Reading> reading = (gpu.*read)();
    return reading ? std::optional(std::tuple(*reading.*members...)) : std::nullopt;
  };
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static(
          "by_index", [](unsigned index) { return Device(NvmlIndex(index)); }, WithoutGil())
      .def_static(
          "by_uuid", [](const std::string& uuid) { return Device(Uuid(uuid)); }, WithoutGil())
      .def_static("all", &Device::get_all_devices, WithoutGil())
      .def("index", [](const Device& gpu) { return gpu.index().value; })
      .def("handle",
           [](const Device& gpu) { return reinterpret_cast<std::uintptr_t>(gpu.handle()); })
      .def("uuid", &Device::uuid)
      .def("name", &Device::name, WithoutGil())
      .def("serial", &Device::serial, WithoutGil())
      .def(
          "architecture", [](const Device& gpu) { return to_string(gpu.architecture()); },
          WithoutGil())
      .def("cpu_affinity", &Device::cpu_affinity, WithoutGil())
      .def("capability",
           members_of(&Device::cuda_compute_capability, &ComputeCapability::major,
                      &ComputeCapability::minor),
           WithoutGil())
      .def("memory",
           members_of(&Device::memory_info, &MemoryInfo::total, &MemoryInfo::free,
                      &MemoryInfo::used, &MemoryInfo::reserved),
           WithoutGil())
      .def("bar1",
           members_of(&Device::bar1_memory_info, &BAR1MemoryInfo::total, &BAR1MemoryInfo::free,
                      &BAR1MemoryInfo::used),
           WithoutGil())
      .def("pci",
           members_of(&Device::pci_info, &PciInfo::bus_id, &PciInfo::domain, &PciInfo::bus,
                      &PciInfo::device, &PciInfo::vendor_id, &PciInfo::device_id,
                      &PciInfo::subsystem_id),
           WithoutGil());
  module.def(
      "cuda_memory",
      [] {
        const CudaMemoryInfo memory = CudaMemoryInfo::query();
        return std::pair(memory.free, memory.total);
      },
      WithoutGil());
}

}  // namespace warpsight::python
