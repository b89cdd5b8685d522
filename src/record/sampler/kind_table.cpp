#include "record/sampler/kind_table.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace warpsight::record {
namespace {

constexpr std::uint8_t timings_of_new_code = 3;

std::uint64_t number_of_handle(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

}  // namespace

KindTable::KindTable(const DriverFunctions& driver, Journal& journal, Origins& origins)
    : kinds_(static_cast<Kind*>(std::calloc(capacity, sizeof(Kind))), std::free),
      driver_(&driver),
      journal_(&journal),
      origins_(&origins) {
  if (!kinds_) throw std::bad_alloc();
}

ContextIds KindTable::ids_of(CUcontext context) const {
  unsigned long long id = 0;
  CUdevice device = 0;
  if (context == nullptr || driver_->context_id(context, &id) != CUDA_SUCCESS) return {};
  const InContext inside(*driver_, context);
  if (!inside || driver_->current_device(&device) != CUDA_SUCCESS) return {};
  return {static_cast<model::ContextId>(id), static_cast<model::DeviceNumber>(device)};
}

void KindTable::describe_stream(CUstream stream, Kind& kind) const {
  using enum model::StreamOrder;
  unsigned long long id = 0;
  unsigned flags = 0;
  CUcontext own = nullptr;
  if (driver_->stream_id(stream, &id) != CUDA_SUCCESS) return;
  kind.call.stream = static_cast<model::StreamId>(id);
  if (driver_->stream_context(stream, &own) == CUDA_SUCCESS) kind.context = own;
  driver_->stream_flags(stream, &flags);
  const bool is_apart = (flags & CU_STREAM_NON_BLOCKING) != 0;
  kind.call.order = stream == CU_STREAM_LEGACY ? legacy : is_apart ? independent : blocking;
}

// The runtime passes a CUkernel for a CUfunction, and each kind of handle has its own getters.
std::uint32_t KindTable::describe_kernel(void* kernel, model::CallKind& call) const {
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    if (driver_->function_attribute(&value, which, static_cast<CUfunction>(kernel)) != CUDA_SUCCESS)
      driver_->kernel_attribute(&value, which, static_cast<CUkernel>(kernel),
                                static_cast<CUdevice>(call.device));
    return static_cast<std::uint32_t>(value);
  };
  const char* name = nullptr;
  if (driver_->function_name != nullptr &&
      driver_->function_name(&name, static_cast<CUfunction>(kernel)) != CUDA_SUCCESS)
    driver_->kernel_name(&name, static_cast<CUkernel>(kernel));
  model::Dictionary& dictionary = journal_->dictionary();
  call.name = name != nullptr ? dictionary.intern(name)
                              : dictionary.intern(fmt::format("kernel {}", kernel));
  call.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  call.static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  return attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
}

bool KindTable::is_collective(const model::CallKind& launch) const {
  const std::string name(journal_->dictionary().text(launch.name));
  return nccl_kernel(name.c_str(), nullptr, nullptr).has_value();
}

std::optional<KindTable::Added> KindTable::add(std::uint64_t key, const Request& request,
                                               CUcontext current, std::uint64_t trail) {
  using enum model::CallRole;
  const model::CallRole role = request.function->role;
  Kind made{request.kind, 0, current, role == other};
  model::CallKind& call = made.call;
  std::tie(call.api, call.role) = std::tie(request.function->api, role);
  Located located = role == other || role == stream_wait ? Located() : origins_->locate_fully();
  located.site.nn_module = {};  // Like layers share a kind.
  call.site = journal_->dictionary().intern(located.site);
  // Handles of a call that failed may be bad, and a stream that is capturing answers few questions.
  const bool is_sound = call.result == 0 && !call.captured;
  if (is_sound && request.stream != nullptr) describe_stream(request.stream, made);
  const ContextIds ids = ids_of(made.context);
  std::tie(call.context, call.device) = std::tie(ids.id, ids.device);
  std::optional<std::uint32_t> local_bytes;
  if (call.graph) {
    journal_->dictionary().intern(model::whole_graph_name);  // The totals of --keep need it.
    if (call.graph_id == 0)
      call.graph_id =
          static_cast<std::uint32_t>(model::NodeHash::of(number_of_handle(request.kernel))) | 1U;
  } else if (role == launch && call.result == 0 && request.kernel != nullptr) {
    local_bytes = describe_kernel(request.kernel, call);
    made.is_collective = is_sound && is_collective(call);
  }
  made.code = model::NodeHash::of(located.running, call.name, call.api, trail);
  const std::uint64_t identity = model::NodeHash::of(
      made.code, call.context, call.stream, call.result, call.captured, call.graph_id, call.grid_x,
      call.grid_y, call.grid_z, call.block_x, call.block_y, call.block_z, call.cluster_x,
      call.cluster_y, call.cluster_z, call.dynamic_shared_bytes, call.bytes, call.count,
      call.direction, call.pageable);

  const std::scoped_lock lock(mutex_);
  if (const auto known = by_identity_.find(identity); known != by_identity_.end()) {
    cache_.store(key, known->second);
    return Added{known->second};
  }
  if (added_ - added_at_catch_ups_.front() >= capacity / 2) return std::nullopt;
  if (by_identity_.size() == capacity / 2) {
    by_identity_.clear();
    next_generation();
  }
  if (codes_.size() == capacity) codes_.clear();
  if (launched_.size() == capacity) launched_.clear();
  const Added added{static_cast<KindId>(added_++), true, codes_.insert(made.code).second};
  const bool is_work = is_sound && request.is_work();
  const bool is_first_launch =
      is_work && role == launch && launched_.emplace(made.context, request.kernel).second;
  if (is_first_launch && local_bytes)
    journal_->add(model::KernelCode{call.name, call.registers, *local_bytes});
  new (&(*this)[added.id]) Kind{call,
                                made.code,
                                made.context,
                                made.records_event,
                                made.is_collective,
                                static_cast<std::uint8_t>(!is_work             ? 0
                                                          : added.has_new_code ? timings_of_new_code
                                                                               : 1),
                                is_first_launch};
  by_identity_[identity] = added.id;
  cache_.store(key, added.id);
  return added;
}

void KindTable::next_generation() {
  cache_.clear();
  generation_ += 0x9e3779b97f4a7c15;
  journal_->touch();
}

void KindTable::forget_keys() {
  const std::scoped_lock lock(mutex_);
  next_generation();
}

void KindTable::forget_kinds() {
  const std::scoped_lock lock(mutex_);
  by_identity_.clear();
  next_generation();
}

void KindTable::forget_handles() {
  const std::scoped_lock lock(mutex_);
  if (launched_.empty()) return;
  next_generation();
  launched_.clear();
}

void KindTable::catch_up() {
  const std::scoped_lock lock(mutex_);
  added_at_catch_ups_ = {added_at_catch_ups_.back(), added_};
}

}  // namespace warpsight::record
