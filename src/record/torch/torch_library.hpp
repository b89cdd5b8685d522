// What is used of PyTorch's private interface. No version number decides anything here. A
// function's mangled name proves its parameters, and each result and layout is proved by a check
// before use.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/torch_shortfall.hpp"
#include "record/torch/scratch.hpp"

namespace warpsight::record {

using model::TorchCheck;
using model::TorchFeature;
using model::TorchShortfall;

inline constexpr const char* torch_file = "libtorch_cpu.so";

/// Each thread numbers the autograd nodes that it makes.
struct NodeNumber {
  std::uint64_t thread = 0;
  std::uint64_t sequence = 0;
};

template <class Function>
struct TorchFunction {
  const char* symbol;
  Function* call = nullptr;
};

/// at::ObserverContext, which PyTorch keeps from an annotation's start and deletes after its end.
struct ObserverContext {
  ObserverContext() = default;
  ObserverContext(const ObserverContext&) = delete;
  ObserverContext& operator=(const ObserverContext&) = delete;
  virtual ~ObserverContext() = default;
};

/// at::RecordScope.
enum class AnnotationScope : std::uint8_t { operation = 0, user = 7 };

/// at::RecordFunctionCallback.
struct AnnotationCallbacks {
  using Scopes = std::array<bool, 10>;
  static constexpr Scopes operator_scope{true};
  static constexpr Scopes user_scope{false, false, false, false, false, false, false, true};

  std::unique_ptr<ObserverContext> (*start)(const void* annotation) = nullptr;
  void (*end)(const void* annotation, ObserverContext* context) = nullptr;
  double probability = 1;
  Scopes scopes = user_scope;
  bool needs_inputs = false;
  std::array<bool, 2> other_needs{};
};

/// Where a c10::TensorImpl keeps what is read of it, and what tells a c10::IValue's kind.
struct InputLayout {
  /// Where an at::RecordFunction has its inputs.
  std::size_t inputs = 0;
  /// The sizes follow the count of axes, or beyond `inline_axes` a pointer to them does.
  std::size_t axes = 0;
  std::size_t elements = 0;
  std::size_t dtype = 0;
  Word tensor_methods = 0;
  const void* undefined_tensor = nullptr;
  std::uint32_t bool_tag = 0;

  static constexpr std::size_t inline_axes = 5;
};

class TorchLibrary {
 public:
  /// Runs the checks. `package` is the folder of `import torch`. Throws Error only if the library
  /// cannot be opened.
  TorchLibrary(const std::filesystem::path& library, const std::filesystem::path& package);

  /// Nothing that a feature uses may be called unless it has passed.
  [[nodiscard]] bool has(TorchFeature feature) const;

  std::vector<TorchShortfall> shortfalls;
  /// For remarks only. Empty where it is not known.
  std::string version;
  TorchFunction<std::uint64_t()> next_sequence{"_ZN2at15sequence_number17get_and_incrementEv"};
  TorchFunction<std::uint64_t()> thread_number{"_ZN2at14RecordFunction15currentThreadIdEv"};
  /// Each backward() makes a GraphTask and calls this, on the caller's thread.
  TorchFunction<void(void* engine, void* root, const void* task, std::uint64_t)> plan_backward{
      "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"};
  /// The address of a member of the GraphTask that this thread works for.
  TorchFunction<const void*()> task_member{
      "_ZN5torch8autograd37get_current_graph_task_nodes_in_graphEv"};
  TorchFunction<ReturnedObject()> current_node{"_ZN5torch8autograd16get_current_nodeEv"};
  /// Makes an AccumulateGrad, the one node whose constructor is exported.
  TorchFunction<void(void* node, void* tensor)> make_leaf_node{
      "_ZN5torch8autograd14AccumulateGradC1EN2at6TensorE"};
  /// From the stable C interface. It neither dispatches nor allocates, and it throws nothing.
  TorchFunction<std::int32_t(void* data, std::int64_t axes, const std::int64_t* sizes,
                             const std::int64_t* strides, std::int64_t offset, std::int32_t dtype,
                             std::int32_t device_type, std::int32_t device, void** tensor)>
      make_tensor{"aoti_torch_create_tensor_from_blob"};
  TorchFunction<std::int32_t(void* tensor)> delete_tensor{"aoti_torch_delete_tensor_object"};
  /// Each operator asks this whether any callback wants it.
  TorchFunction<ReturnedObject(AnnotationScope)> active_callbacks{
      "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"};
  /// While any callback is registered, even a disabled one, each autograd node takes longer.
  TorchFunction<std::uint64_t(AnnotationCallbacks)> add_callback{
      "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"};
  TorchFunction<std::uint64_t(AnnotationCallbacks)> add_thread_callback{
      "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE"};
  TorchFunction<void(std::uint64_t)> remove_callback{"_ZN2at14removeCallbackEm"};
  /// The annotation keeps the callbacks that are registered just then.
  TorchFunction<void(void* annotation, AnnotationScope)> make_annotation{
      "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"};
  TorchFunction<const char*(const void*)> annotation_name{"_ZNK2at14RecordFunction4nameEv"};
  TorchFunction<bool(const void*)> annotation_is_async{"_ZNK2at14RecordFunction7isAsyncEv"};
  TorchFunction<std::size_t(const void*)> input_count{"_ZNK2at14RecordFunction10num_inputsEv"};
  InputLayout layout;
  /// Null in a build that has no profiler.
  TorchFunction<void(void* profiler, const std::set<int>& activities, const void* settings)>
      prepare_profiler{
          "_ZN9libkineto21ActivityProfilerProxy12prepareTraceERKSt3setINS_"
          "12ActivityTypeESt4lessIS2_"
          "ESaIS2_EERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"};
  static constexpr int kernel_activity = 5;

  /// That member lies within this many bytes of the GraphTask's start, and a GraphTask is larger.
  static constexpr std::size_t task_member_reach = 384;
};

}  // namespace warpsight::record
