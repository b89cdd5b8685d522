// TensorFlow.
#pragma once

#include "model/frameworks/names.hpp"

namespace warpsight::model::frameworks {

inline constexpr auto tensorflow_frames = std::to_array<FrameName>({
    {Role::loads_data, "tensorflow/python/data/"},
});

inline constexpr Names tensorflow{
    .packages = {"tensorflow"},
    .generated_folders = {"__autograph_generated"},
    .frames = tensorflow_frames,
};

}  // namespace warpsight::model::frameworks
