#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

#include "base/text.hpp"
#include "bindings.hpp"
#include "warpsight/architecture.hpp"

namespace warpsight::python {
namespace {

void raise_as_python(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* name = error.kind() == ErrorKind::bad_input ? "InputError"
                       : error.kind() == ErrorKind::io      ? "FileError"
                                                            : "GpuError";
    const nb::object type = nb::module_::import_("warpsight._errors").attr(name);
    PyErr_SetString(type.ptr(), valid_utf8(error.what()).c_str());
  }
}

void bind_architectures(nb::module_& module) {
  module.def("toolkit_support", [] {
    std::vector<std::tuple<int, std::string, std::optional<std::string>>> rows;
    for (const auto& [target, first, last] : CUDA_SUPPORT) {
      if (target.variant != CudaTarget::Variant::plain) continue;
      rows.emplace_back(target.compute_capability.as_int(), to_string(first),
                        last ? std::optional(to_string(*last)) : std::nullopt);
    }
    return rows;
  });
  module.def("is_supported", [](int capability, std::string_view toolkit) {
    return ComputeCapability::from_int(capability).supported(toolkit);
  });
  module.def("family_of", [](int capability) {
    return NVIDIAFamily::from_compute_capability(capability).name();
  });
  module.def("parse_capability", [](std::string_view text) {
    return NVIDIAArch::from_compute_capability(text).compute_capability.as_int();
  });
  module.def("parse_architecture", [](std::string_view text) {
    return NVIDIAArch::from_str(text).compute_capability.as_int();
  });
}

}  // namespace

void answer_signals() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next;
  if (Clock::now() < next) return;
  next = Clock::now() + std::chrono::milliseconds(50);
  // Python runs handlers on the main thread alone, and that may hold the GIL while it waits for
  // this one.
  if (syscall(SYS_gettid) != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace warpsight::python

NB_MODULE(_core,
          module) {  // NOLINT(performance-unnecessary-value-param): it is nanobind's signature.
  using namespace warpsight::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_as_python);
  module.attr("version") = WARPSIGHT_VERSION;
  bind_architectures(module);
  bind_devices(module);
  bind_traces(module);
}
