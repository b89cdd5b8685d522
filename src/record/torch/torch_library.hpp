// What is used of PyTorch's private interface, in the releases that it was tested with.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

namespace warpsight::record {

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
enum class AnnotationScope : std::uint8_t { user = 7 };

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

class TorchLibrary {
 public:
  /// `package` is the folder of `import torch`. Throws Error for a release that was not tested.
  TorchLibrary(const std::filesystem::path& library, const std::filesystem::path& package);

  struct RunningNode {
    NodeNumber number;
    bool plausible = false;
  };
  /// The node that autograd is running on this thread.
  [[nodiscard]] std::optional<RunningNode> running_node() const;

  std::string version;
  TorchFunction<std::uint64_t()> next_sequence{"_ZN2at15sequence_number17get_and_incrementEv"};
  TorchFunction<std::uint64_t()> thread_number{"_ZN2at14RecordFunction15currentThreadIdEv"};
  /// Each backward() makes a GraphTask and calls this, on the caller's thread.
  TorchFunction<void(void* engine, void* root, const void* task, std::uint64_t)> plan_backward{
      "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"};
  /// The address of a member of the GraphTask that this thread works for.
  TorchFunction<const void*()> task_member{
      "_ZN5torch8autograd37get_current_graph_task_nodes_in_graphEv"};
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
  /// Where an at::RecordFunction has its inputs.
  std::size_t inputs_offset = 0;
  const void* undefined_tensor = nullptr;
  /// Null in a build that has no profiler.
  TorchFunction<void(void* profiler, const std::set<int>& activities, const void* settings)>
      prepare_profiler{
          "_ZN9libkineto21ActivityProfilerProxy12prepareTraceERKSt3setINS_"
          "12ActivityTypeESt4lessIS2_"
          "ESaIS2_EERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"};
  static constexpr int kernel_activity = 5;

  /// That member lies within this many bytes of the GraphTask's start, and a GraphTask is larger.
  static constexpr std::size_t task_member_reach = 384;

 private:
  void* current_node_ = nullptr;
  bool counts_inside_node_ = false;
};

}  // namespace warpsight::record
