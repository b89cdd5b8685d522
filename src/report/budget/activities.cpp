#include "report/budget/activities.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace warpsight::report {
namespace {

/// A part of a file's path, and a function's own name. An empty one matches all.
struct FramePattern {
  std::string_view file;
  std::string_view function;
  Activity activity{};
};

constexpr auto frame_patterns = std::to_array<FramePattern>({
    {"torch/utils/data/_utils/fetch.py", "", Activity::loading_without_workers},
    {"torch/utils/data/dataloader.py", "_get_data", Activity::loading_with_workers},
    {"torch/utils/data/dataloader.py", "_shutdown_workers", Activity::loading_with_workers},
    {"torch/utils/data/", "", Activity::loading},
    {"-packages/torchdata/", "", Activity::loading},
    {"accelerate/data_loader.py", "", Activity::loading},
    {"-packages/datasets/", "", Activity::loading},
    {"-packages/grain/", "", Activity::loading},
    {"-packages/webdataset/", "", Activity::loading},
    {"-packages/streaming/", "", Activity::loading},
    {"nvidia/dali/", "", Activity::loading},
    {"tensorflow/python/data/", "", Activity::loading},
    {"ray/data/", "", Activity::loading},
    {"", "load_batch", Activity::loading},
    {"", "get_batch", Activity::loading},
    {"", "next_batch", Activity::loading},

    {"torch/serialization.py", "save", Activity::saving},
    {"torch/distributed/checkpoint/state_dict_saver.py", "", Activity::saving},
    {"safetensors/", "save_file", Activity::saving},
    {"safetensors/", "save_model", Activity::saving},
    {"orbax/checkpoint/", "save", Activity::saving},
    {"orbax/checkpoint/", "wait_until_finished", Activity::saving},
    {"flax/serialization.py", "to_bytes", Activity::saving},
    {"accelerate/", "save_state", Activity::saving},
    {"", "save_pretrained", Activity::saving},
    {"", "save_checkpoint", Activity::saving},
    {"", "_save_checkpoint", Activity::saving},

    {"torch/cuda/memory.py", "empty_cache", Activity::emptying_cache},
    {"torch/accelerator/memory.py", "empty_cache", Activity::emptying_cache},

    {"torch/_dynamo/convert_frame.py", "", Activity::compiling},
    {"torch/_inductor/compile_fx.py", "compile_fx_inner", Activity::compiling},
    {"torch/_inductor/", "autotune_to_one_config", Activity::compiling},
    {"torch/_inductor/", "precompile", Activity::compiling},
    {"torch/_inductor/cudagraph_trees.py", "record_function", Activity::compiling},
    {"triton/compiler/compiler.py", "compile", Activity::compiling},
    {"triton/compiler/compiler.py", "_init_handles", Activity::compiling},
    {"triton/runtime/autotuner.py", "_bench", Activity::compiling},
    {"triton/runtime/build.py", "", Activity::compiling},
    {"jax/_src/compiler.py", "", Activity::compiling},
    {"jax/_src/interpreters/mlir.py", "", Activity::compiling},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr", Activity::compiling},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic", Activity::compiling},
    {"jax/_src/interpreters/pxla.py", "compile", Activity::compiling},
    {"jax/_src/interpreters/pxla.py", "lower_sharding_computation", Activity::compiling},
    {"cupy/cuda/compiler.py", "", Activity::compiling},
    {"numba/core/compiler", "", Activity::compiling},
    {"numba/cuda/compiler.py", "", Activity::compiling},
});

Activity activity_of_range(std::string_view name) {
  if (name.starts_with("enumerate(DataLoader)#")) {
    if (name.find("_SingleProcess") != std::string_view::npos)
      return Activity::loading_without_workers;
    return name.find("_MultiProcessing") != std::string_view::npos ? Activity::loading_with_workers
                                                                   : Activity::loading;
  }
  // Of XLA's ranges that are so named, only XlaModule is about running. The modules that its
  // autotuner tries belong to no program.
  const bool is_trial = name.starts_with("XlaModule:#hlo_module=") &&
                        name.find("program_id") == std::string_view::npos;
  const bool xla = is_trial || name.starts_with("backend_compile") ||
                   (name.starts_with("Xla") && !name.starts_with("XlaModule"));
  return xla || name.ends_with("(dynamo_timed)") ? Activity::compiling : Activity::none;
}

/// The outer activity stands, but the inner may say which kind of loader it is.
Activity within(Activity outer, Activity inner) {
  return outer == Activity::none || (outer == Activity::loading && loads(inner)) ? inner : outer;
}

/// Fills `known` for a node of a tree from its nearest known ancestor down, without recursion.
template <class Id, class Value, class Derive>
Value inherit(const model::Dictionary& dictionary, resolve::ById<Id, std::optional<Value>>& known,
              Id node, const Derive& derive) {
  std::vector<Id> unknown;
  for (; node != Id::none && !known[node]; node = dictionary.node(node).parent)
    unknown.push_back(node);
  Value value = known[node].value_or(Value{});
  for (const Id below : unknown | std::views::reverse) known[below] = value = derive(value, below);
  return value;
}

}  // namespace

Activity Activities::of(const model::Frame& frame) {
  const std::string_view file = dictionary_->text(frame.file);
  if (!file.ends_with(".py")) return Activity::none;
  const auto has = [&](std::string_view part) { return file.find(part) != std::string_view::npos; };
  if (framework_ == Framework::none) {
    if (has("torch/nn/") || has("torch/optim/") || has("torch/autograd/"))
      framework_ = Framework::pytorch;
    if (has("jax/_src/")) framework_ = Framework::jax;
    if (has("-packages/cupy/")) framework_ = Framework::cupy;
  }
  std::string_view function = dictionary_->text(frame.function);
  function.remove_prefix(function.rfind('.') + 1);
  const auto* const match = std::ranges::find_if(frame_patterns, [&](const FramePattern& pattern) {
    return has(pattern.file) && (pattern.function.empty() || pattern.function == function);
  });
  // To import a library is not to use it.
  return match == frame_patterns.end() || function == "<module>" ? Activity::none : match->activity;
}

Attribution Activities::of(model::StackId stack) {
  return inherit(*dictionary_, stacks_, stack, [&](Attribution outer, model::StackId id) {
    const Activity activity = within(outer.activity, of(dictionary_->node(id)));
    return Attribution{activity, activity == Activity::none ? id : outer.stack};
  });
}

Activity Activities::of(model::PathId path) {
  return inherit(*dictionary_, paths_, path, [&](Activity outer, model::PathId id) {
    const std::string_view name = dictionary_->text(dictionary_->node(id).name);
    if (name.starts_with("XlaModule")) framework_ = Framework::jax;
    if (model::is_optimizer_step(name) || name.starts_with("ProfilerStep#"))
      framework_ = Framework::pytorch;
    return within(outer, activity_of_range(name));
  });
}

Attribution Activities::of(model::SiteId site) {
  std::optional<Attribution>& attribution = sites_[site];
  if (!attribution) {
    const model::Site where = dictionary_->site(site);
    attribution = of(where.stack);
    attribution->activity = within(attribution->activity, of(where.range));
  }
  return *attribution;
}

}  // namespace warpsight::report
