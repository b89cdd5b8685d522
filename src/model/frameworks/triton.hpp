// Triton.
#pragma once

#include "model/frameworks/names.hpp"

namespace warpsight::model::frameworks {

inline constexpr auto triton_frames = std::to_array<FrameName>({
    {Role::compiles, "triton/compiler/compiler.py", "compile"},
    {Role::compiles, "triton/compiler/compiler.py", "_init_handles"},
    {Role::compiles, "triton/runtime/autotuner.py", "_bench"},
    {Role::compiles, "triton/runtime/build.py"},
    {Role::misses_triton, "triton/compiler/compiler.py", "compile"},
    {Role::misses_triton, "triton/runtime/autotuner.py", "_bench"},
    {Role::misses_triton, "triton/runtime/build.py", "_build"},
    {Role::autotunes, "triton/runtime/autotuner.py", "_bench"},
});

inline constexpr Names triton{
    .packages = {"triton"},
    .generated_folders = {".triton"},
    .frames = triton_frames,
};

}  // namespace warpsight::model::frameworks
