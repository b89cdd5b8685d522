#pragma once

#include <string>

#include "render/document.hpp"
#include "warpsight/lines.hpp"

namespace warpsight::views {

/// As editors and terminals link it: `train.py:52`, from the working folder where it is in that.
/// Without a line, the function and its file. Empty for an unknown place.
std::string place_text(const Place& place);
/// For a table, where an installed package's path begins at the package.
std::string place_cell(const Place& place);
/// With no folder, for a narrow column. Empty for no place.
std::string short_place(const Place& place);
/// As in `forward (/src/model.py:88)`.
std::string frame_text(const Place& place);
void describe_place(render::Document& out, const Place& place);

}  // namespace warpsight::views
