// CuPy.
#pragma once

#include "model/frameworks/names.hpp"

namespace warpsight::model::frameworks {

inline constexpr auto cupy_frames = std::to_array<FrameName>({
    {Role::compiles, "cupy/cuda/compiler.py"},
});

inline constexpr Names cupy{
    .framework = Framework::cupy,
    .telltale_files = {"-packages/cupy/"},
    .packages = {"cupy", "cupyx", "cupy_backends"},
    .frames = cupy_frames,
};

}  // namespace warpsight::model::frameworks
