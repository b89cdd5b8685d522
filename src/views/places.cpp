#include "views/places.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/kernel_names.hpp"

namespace warpsight::views {

std::string place_text(const Place& place) {
  if (!place.file) return {};
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + "/";
  const std::string file =
      place.file->substr(folder != "/" && place.file->starts_with(folder) ? folder.size() : 0);
  if (place.line) return fmt::format("{}:{}", file, *place.line);
  return place.function ? fmt::format("{} in {}", short_name(*place.function), file) : file;
}

std::string place_cell(const Place& place) {
  constexpr std::string_view packages = "-packages/";
  const std::string text = place_text(place);
  const std::size_t at = place.line ? text.rfind(packages) : std::string::npos;
  return at == std::string::npos ? text : text.substr(at + packages.size());
}

std::string short_place(const Place& place) {
  if (!place.file) return {};
  const std::string text = place_text(place);
  return place.line ? text.substr(text.rfind('/') + 1) : text;
}

std::string frame_text(const Place& place) {
  std::string function = place.function.value_or("(unknown)");
  if (!place.file) return function;
  return fmt::format("{} ({}{})", function, *place.file,
                     place.line ? fmt::format(":{}", *place.line) : "");
}

void describe_place(render::Document& out, const Place& place) {
  out.field("file", place.file);
  out.field("line", place.line);
  out.field("function", place.function);
}

}  // namespace warpsight::views
