// The real NVTX, which is header-only, as functions that a Python test can call.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

namespace {

nvtxDomainHandle_t domain_named(const char* name) {
  return name != nullptr ? nvtxDomainCreateA(name) : nullptr;
}

const nvtxPayloadData_t payload{NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 4, "data"};

}  // namespace

extern "C" {

int annotate_push(const char* name) { return nvtxRangePushA(name); }
int annotate_push_wide(const wchar_t* name) { return nvtxRangePushW(name); }

int annotate_push_registered(const char* domain, const char* name) {
  nvtxEventAttributes_t event{.version = NVTX_VERSION,
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                              .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  event.message.registered = nvtxDomainRegisterStringA(domain_named(domain), name);
  return nvtxDomainRangePushEx(domain_named(domain), &event);
}

int annotate_pop(const char* domain) {
  return domain != nullptr ? nvtxDomainRangePop(domain_named(domain)) : nvtxRangePop();
}

nvtxRangeId_t annotate_start(const char* name) { return nvtxRangeStartA(name); }
void annotate_end(nvtxRangeId_t range) { nvtxRangeEnd(range); }
void annotate_mark(const char* name) { nvtxMarkA(name); }

int annotate_push_payload() { return nvtxRangePushPayload(nullptr, &payload, 1); }
int annotate_pop_payload(const char* domain) {
  return nvtxRangePopPayload(domain_named(domain), &payload, 1);
}
nvtxRangeId_t annotate_start_payload() { return nvtxRangeStartPayload(nullptr, &payload, 1); }
void annotate_end_payload(nvtxRangeId_t range) { nvtxRangeEndPayload(nullptr, range, &payload, 1); }
}
