#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

struct Cupti {
  /// As `api_version` gives it.
  static constexpr std::uint32_t version_13_5 = 130500;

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
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure_migrations =
      library.optional("cuptiActivityConfigureUnifiedMemoryCounter");
  decltype(&cuptiEnableDomain) enable_domain = library.required("cuptiEnableDomain");
  decltype(&cuptiFinalize) finalize = library.required("cuptiFinalize");

  // These serve one of several subscribers. They came with CUPTI 13.2 and 13.3, after the headers
  // that Warpsight is built with.
  using Subscriber = CUpti_SubscriberHandle;
  using RequestV2 = void (*)(std::uint8_t**, std::size_t*, std::size_t*, void* info);
  using CompleteV2 = void (*)(std::uint8_t*, std::size_t, std::size_t, void* info);
  using SwitchV2 = CUptiResult (*)(Subscriber, CUpti_ActivityKind, void* config);
  SwitchV2 enable_v2 = library.optional("cuptiActivityEnable_v2");
  SwitchV2 disable_v2 = library.optional("cuptiActivityDisable_v2");
  CUptiResult (*register_buffers_v2)(Subscriber, RequestV2, CompleteV2) =
      library.optional("cuptiActivityRegisterCallbacks_v2");
  CUptiResult (*next_record_v2)(Subscriber, std::uint8_t*, std::size_t, CUpti_Activity**) =
      library.optional("cuptiActivityGetNextRecord_v2");
  CUptiResult (*dropped_records_v2)(Subscriber, CUcontext, std::uint32_t, std::size_t*) =
      library.optional("cuptiActivityGetNumDroppedRecords_v2");
};

}  // namespace warpsight::driver
