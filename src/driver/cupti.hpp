#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

struct Cupti {
  /// Finds and loads CUPTI 12 or 13. Throws Error, saying where it looked and what to install.
  static const Cupti& get();

  /// Throws Error unless `result` is success.
  void check(CUptiResult result, const char* call) const;
  /// Throws Error, with one sentence, unless it works with this driver and its GPUs.
  void check_usable(int driver_version) const;
  [[nodiscard]] const char* name_of(CUptiResult result) const;
  [[nodiscard]] std::uint32_t api_version() const;

  /// The program had loaded it, and so may have a profiler of its own.
  bool programs_own = false;
  SharedLibrary library;
  decltype(&cuptiGetVersion) get_version = library.required("cuptiGetVersion");
  decltype(&cuptiGetResultString) result_string = library.required("cuptiGetResultString");
  decltype(&cuptiSubscribe) subscribe = library.required("cuptiSubscribe");
  decltype(&cuptiSubscribe_v2) subscribe_v2 = library.optional("cuptiSubscribe_v2");
  decltype(&cuptiUnsubscribe) unsubscribe = library.required("cuptiUnsubscribe");
  decltype(&cuptiEnableCallback) enable_callback = library.required("cuptiEnableCallback");
  decltype(&cuptiGetCallbackName) callback_name = library.required("cuptiGetCallbackName");
  decltype(&cuptiGetContextId) context_id = library.required("cuptiGetContextId");
  decltype(&cuptiGetDeviceId) device_id = library.required("cuptiGetDeviceId");
  decltype(&cuptiGetStreamIdEx) stream_id = library.required("cuptiGetStreamIdEx");
  decltype(&cuptiGetGraphNodeId) graph_node_id = library.required("cuptiGetGraphNodeId");
  decltype(&cuptiActivityEnable) enable = library.required("cuptiActivityEnable");
  decltype(&cuptiActivityDisable) disable = library.required("cuptiActivityDisable");
  decltype(&cuptiActivitySetAttribute) set_attribute =
      library.required("cuptiActivitySetAttribute");
  decltype(&cuptiActivityRegisterCallbacks) register_buffers =
      library.required("cuptiActivityRegisterCallbacks");
  decltype(&cuptiActivityFlushAll) flush = library.required("cuptiActivityFlushAll");
  decltype(&cuptiActivityGetNextRecord) next_record =
      library.required("cuptiActivityGetNextRecord");
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records =
      library.required("cuptiActivityGetNumDroppedRecords");
};

}  // namespace warpsight::driver
