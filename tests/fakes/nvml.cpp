// Built twice: with OLD_DRIVER it lacks the symbols that driver 470 lacks.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <type_traits>

#include "hosts.hpp"

struct nvmlGpmSample_st {};
struct nvmlEventSet_st {
  nvmlDevice_t device = nullptr;
};

namespace {

using fake::Board;

constexpr unsigned long long gib = 1ULL << 30U;
constexpr std::uintptr_t mig_step = 0x100;

nvmlDevice_t handle_of(std::uintptr_t index) { return reinterpret_cast<nvmlDevice_t>(index + 1); }
unsigned index_of(nvmlDevice_t device) {
  return (reinterpret_cast<std::uintptr_t>(device) - 1) % mig_step;
}
unsigned instance_of(nvmlDevice_t device) {
  return reinterpret_cast<std::uintptr_t>(device) / mig_step;
}
const Board& board(nvmlDevice_t device) { return fake::boards().at(index_of(device)); }

// Things happen to a GPU when a test makes a file, such as `lost-3`, in FAKE_MISHAPS.
std::string mishap(const char* what, nvmlDevice_t device) {
  const char* folder = std::getenv("FAKE_MISHAPS");
  return folder != nullptr
             ? std::string(folder) + "/" + what + "-" + std::to_string(index_of(device))
             : "";
}
bool befalls(const char* what, nvmlDevice_t device) {
  return access(mishap(what, device).c_str(), F_OK) == 0;
}

template <class Value>
nvmlReturn_t give(nvmlDevice_t device, Value* place, std::type_identity_t<Value> value,
                  bool supported = true) {
  if (board(device).on_reading != NVML_SUCCESS) return board(device).on_reading;
  while (befalls("stuck", device)) usleep(10'000);
  if (befalls("lost", device)) return NVML_ERROR_GPU_IS_LOST;
  if (!supported) return NVML_ERROR_NOT_SUPPORTED;
  *place = value;
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(char* place, unsigned size, const std::string& text) {
  std::snprintf(place, size, "%s", text.c_str());
  return NVML_SUCCESS;
}

std::string uuid_text(unsigned index) {
  char text[64];
  const unsigned pair = fake::uuid_byte(index) * 0x101;
  std::snprintf(text, sizeof text, "%x%x-%x-%x-%x-%x%x%x", pair, pair, pair, pair, pair, pair, pair,
                pair);
  return text;
}

nvmlPciInfo_t pci_at(unsigned index) {
  nvmlPciInfo_t pci{.bus = 0x1a + index, .pciDeviceId = 0x233010de, .pciSubSystemId = 0x16c110de};
  std::snprintf(pci.busId, sizeof pci.busId, "00000000:%02X:00.0", pci.bus);
  return pci;
}

template <class Matches>
nvmlReturn_t find(nvmlDevice_t* device, const Matches& matches) {
  for (unsigned index = 0; index < fake::boards().size(); ++index) {
    if (matches(index)) return nvmlDeviceGetHandleByIndex_v2(index, device);
  }
  return NVML_ERROR_NOT_FOUND;
}

unsigned link_count(nvmlDevice_t device) {
  return board(device).switch_links + board(device).bridge_links;
}

}  // namespace

extern "C" {

const char* nvmlErrorString(nvmlReturn_t) { return "Fake Error"; }
nvmlReturn_t nvmlInit_v2() { return static_cast<nvmlReturn_t>(fake::setting("FAKE_NVML_INIT", 0)); }
// These two are for nvitop, which bench/live.py compares with.
nvmlReturn_t nvmlInitWithFlags(unsigned) { return nvmlInit_v2(); }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return give_text(text, size, "580.1");
}
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  *version = fake::setting("FAKE_CUDA_VERSION", 13000);
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = fake::boards().size();
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = handle_of(index);
  return fake::boards().at(index).on_open;
}
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  return find(device, [&](unsigned index) { return "GPU-" + uuid_text(index) == uuid; });
}
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* id, nvmlDevice_t* device) {
  return find(device, [&](unsigned index) { return std::strcmp(pci_at(index).busId, id) == 0; });
}
nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t d, unsigned* index) {
  return give(d, index, index_of(d));
}
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t d, char* name, unsigned size) {
  return give_text(name, size,
                   std::string(board(d).name) + (instance_of(d) != 0 ? " MIG 3g.20gb" : ""));
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t d, char* uuid, unsigned size) {
  return give_text(
      uuid, size,
      (instance_of(d) != 0 ? "MIG-" : "GPU-") + uuid_text(index_of(d) + instance_of(d)));
}
nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t d, char* serial, unsigned size) {
  return board(d).data_centre ? give_text(serial, size, "1650000000001") : NVML_ERROR_NOT_SUPPORTED;
}
nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t d, unsigned* kind) {
  return give(d, kind, board(d).architecture);
}
nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t d, int* major, int* minor) {
  *minor = board(d).capability % 10;
  return give(d, major, board(d).capability / 10);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t d, nvmlMemory_t* memory) {
  return give(d, memory, {80 * gib, 69 * gib, 11 * gib}, board(d).own_memory);
}
nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t d, nvmlBAR1Memory_t* memory) {
  return give(d, memory, {128 * gib, 127 * gib, gib}, board(d).own_memory);
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t d, nvmlUtilization_t* use) {
  return give(d, use, {fake::setting("FAKE_UTILIZATION", 40) + index_of(d), 10}, !board(d).mig);
}
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t d, nvmlClockType_t type, unsigned* mhz) {
  return give(d, mhz, type == NVML_CLOCK_SM ? fake::setting("FAKE_SM_MHZ", 1500) : 2600);
}
nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t d, nvmlClockType_t type, unsigned* mhz) {
  return give(d, mhz, type == NVML_CLOCK_SM ? 1980 : 2619);
}
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t d,
                                                       unsigned long long* reasons) {
  return give(d, reasons, nvmlClocksEventReasonSwPowerCap);
}
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t d, nvmlTemperatureSensors_t, unsigned* celsius) {
  return give(d, celsius, 55);
}
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t d, unsigned* power) {
  return give(d, power, 250'500);
}
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t d, unsigned* power) {
  return give(d, power, 700'000, board(d).own_memory);
}
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t d, unsigned long long* energy) {
  return give(d, energy, 7'200'000'000);
}
nvmlReturn_t nvmlDeviceGetFanSpeed_v2(nvmlDevice_t d, unsigned fan, unsigned* percent) {
  return give(d, percent, 30 + fan, !board(d).data_centre && board(d).own_memory && fan < 2);
}
nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t d, nvmlEnableState_t* mode, nvmlEnableState_t*) {
  return give(d, mode, NVML_FEATURE_ENABLED, board(d).data_centre);
}
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t d, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t, unsigned long long* count) {
  return give(d, count, type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? 3 : 0);
}
nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t d, unsigned* correctable,
                                       unsigned* uncorrectable, unsigned* pending,
                                       unsigned* failed) {
  *uncorrectable = *pending = 1;
  *failed = 0;
  return give(d, correctable, 2, board(d).data_centre);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t d, nvmlPciInfo_t* pci) {
  return give(d, pci, pci_at(index_of(d)));
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t d, unsigned* value) {
  return give(d, value, 4);
}
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t d, unsigned* value) {
  return give(d, value, 5);
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t d, unsigned* value) {
  return give(d, value, 8);
}
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t d, unsigned* value) {
  return give(d, value, 16);
}
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t d, unsigned link, nvmlEnableState_t* state) {
  const bool down = index_of(d) == 7 && link == 0;
  return give(d, state, down ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED, link < link_count(d));
}
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t d, unsigned, nvmlPciInfo_t* pci) {
  return give(d, pci, pci_at(index_of(d) ^ 1U), board(d).bridge_links > 0);
}
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t d, unsigned,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  return give(
      d, type,
      board(d).switch_links > 0 ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU);
}
nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t d, unsigned, unsigned long* words) {
  words[1] = 0x3UL << (index_of(d) / 4 * 2);
  return give(d, words, 0xfUL << (index_of(d) / 4 * 4));
}
nvmlReturn_t nvmlDeviceGetMemoryAffinity(nvmlDevice_t d, unsigned, unsigned long* words,
                                         nvmlAffinityScope_t scope) {
  const bool several = scope != NVML_AFFINITY_SCOPE_NODE || !board(d).data_centre;
  return give(d, words, (several ? 3UL : 1UL) << (index_of(d) / 4 * 2));
}
nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t a, nvmlDevice_t b,
                                                 nvmlGpuTopologyLevel_t* level) {
  return give(a, level,
              index_of(a) / 2 == index_of(b) / 2 ? NVML_TOPOLOGY_SINGLE : NVML_TOPOLOGY_SYSTEM);
}
nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t a, nvmlDevice_t, nvmlGpuP2PCapsIndex_t,
                                    nvmlGpuP2PStatus_t* status) {
  return give(a, status,
              board(a).data_centre ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_GPU_NOT_SUPPORTED);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t d, unsigned* mode, unsigned*) {
  return give(d, mode, board(d).mig ? 1 : 0, board(d).data_centre);
}
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t d, unsigned* count) {
  return give(d, count, 7);
}
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t d, unsigned slot,
                                                 nvmlDevice_t* instance) {
  return slot == 0 || slot == 4 ? give(d, instance, handle_of(index_of(d) + (slot + 1) * mig_step))
                                : NVML_ERROR_NOT_FOUND;
}
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t d, unsigned* id) {
  return give(d, id, instance_of(d));
}
nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t d, unsigned* id) { return give(d, id, 0); }
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t d, unsigned* count,
                                                     nvmlProcessInfo_v2_t* processes) {
  const unsigned room = *count;
  *count = fake::setting("FAKE_PROCESSES", 1);
  if (room < *count) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (unsigned at = 0; at < *count; ++at)
    processes[at] = {fake::setting("FAKE_FIRST_PID", 1) + at, board(d).own_memory ? gib : ~0ULL,
                     ~0U, ~0U};
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t d,
                                             nvmlProcessUtilizationSample_t* samples,
                                             unsigned* count, unsigned long long since) {
  *count = 1;
  const unsigned pid = fake::setting("FAKE_FIRST_PID", 1);
  return give(d, samples, {pid, since + 1, 37}, !board(d).mig);
}
nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t d, nvmlPcieUtilCounter_t way,
                                         unsigned* kilobytes) {
  return give(d, kilobytes, way == NVML_PCIE_UTIL_TX_BYTES ? 1000 : 3000);
}
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t d, int, nvmlFieldValue_t* field) {
  const bool is_of_links = field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ||
                           field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX;
  field->valueType =
      is_of_links ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
  field->value.ullVal = is_of_links ? 5 * gib : field->fieldId == NVML_FI_DEV_MEMORY_TEMP ? 61 : 2;
  const bool has_it = is_of_links ? link_count(d) > 0 : board(d).data_centre;
  return give(d, &field->nvmlReturn, has_it ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED);
}

#ifndef OLD_DRIVER
nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* events) {
  *events = new nvmlEventSet_st;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t events) {
  delete events;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t d, unsigned long long, nvmlEventSet_t events) {
  return give(d, &events->device, d, board(d).data_centre);
}
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t events, nvmlEventData_t* event, unsigned) {
  *event = {events->device, nvmlEventTypeXidCriticalError, 79};
  return unlink(mishap("xid", events->device).c_str()) == 0 ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t d, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return give(d, memory, {nvmlMemory_v2, 80 * gib, gib, 69 * gib, 10 * gib}, board(d).own_memory);
}
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t d, unsigned long long* reasons) {
  return give(d, reasons, nvmlClocksEventReasonSwPowerCap | 0x200 | 0x400 | 1ULL << 40U);
}
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t d, nvmlTemperature_t* reading) {
  return give(d, &reading->temperature, 56);
}
nvmlReturn_t nvmlDeviceGetNumFans(nvmlDevice_t d, unsigned* count) {
  return give(d, count, board(d).data_centre ? 0 : 2);
}
nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  *sample = new nvmlGpmSample_st;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  delete sample;
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t d, nvmlGpmSample_t sample) {
  return give(d, sample, {}, board(d).data_centre && board(d).capability >= 90);
}
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* query) {
  for (unsigned at = 0; at < query->numMetrics; ++at)
    query->metrics[at].value = query->metrics[at].metricId;
  return NVML_SUCCESS;
}
#endif
}
