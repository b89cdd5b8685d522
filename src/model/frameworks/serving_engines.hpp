// vLLM, SGLang and TensorRT-LLM.
#pragma once

#include "model/frameworks/names.hpp"

namespace warpsight::model::frameworks {

inline constexpr auto serving_engine_frames = std::to_array<FrameName>({
    {Role::engine_step, "vllm/v1/engine/core.py", "step"},
    {Role::engine_step, "vllm/v1/engine/core.py", "step_with_batch_queue"},
    {Role::engine_step, "vllm/v1/worker/", "execute_model"},
    {Role::engine_step, "vllm/v1/worker/", "sample_tokens"},
    {Role::engine_step, "sglang/srt/managers/scheduler.py", "run_batch"},
    {Role::engine_step, "tensorrt_llm/", "_forward_step"},
    {Role::initializes, "vllm/v1/worker/", "capture_model"},
    {Role::initializes, "sglang/srt/model_executor/", "capture"},
    {Role::loads_weights, "vllm/model_executor/model_loader/"},
    {Role::loads_weights, "sglang/srt/model_loader/"},
});

// vLLM and TensorRT-LLM say how many requests of a step are in their context, and how many
// generate.
inline constexpr auto serving_engine_ranges = std::to_array<RangeName>({
    {Role::prefills, "execute_*context_*(*)_generation_*(*)*", "*context_0(*"},
    {Role::decodes, "execute_*context_*(*)_generation_*(*)*", "*generation_0(*"},
    {Role::prefills, "[Executor] _forward_step* ctx reqs,* gen reqs*", "* 0 ctx reqs*"},
    {Role::decodes, "[Executor] _forward_step* ctx reqs,* gen reqs*", "* 0 gen reqs*"},
    {Role::prefills, "step[EXTEND *]"},
    {Role::prefills, "step[MIXED *]"},
    {Role::decodes, "step[MIXED *]"},
    {Role::decodes, "step[DECODE *]"},
    {Role::decodes, "step[TARGET_VERIFY *]"},
});

inline constexpr Names serving_engines{
    .frames = serving_engine_frames,
    .ranges = serving_engine_ranges,
};

}  // namespace warpsight::model::frameworks
