#include "resolve/launch_wrappers.hpp"

#include <algorithm>
#include <map>

#include "base/name_words.hpp"

namespace warpsight::resolve {
namespace {

FileAndLine line_of(const Place& place) {
  return {place.file.value_or(""), place.line.value_or(0)};
}

bool has_closure(std::string_view name) {
  return contains_any(name, "<lambda( {lambda( __nv_dl_tag< (lambda");
}

// A lambda's own body has a closure in its name too.
bool passes_closure(const NativeLaunch& launch) {
  const std::string function = launch.frames.back().function.value_or("");
  return has_closure(launch.kernel) && has_closure(function) &&
         function.find("operator()") == std::string::npos;
}

// Those of one line. Their stacks are compared where they first part, since wrappers nest.
bool callers_choose_kernels(const std::vector<const NativeLaunch*>& launches) {
  for (std::size_t depth = 1;; ++depth) {
    std::map<FileAndLine, std::set<std::string_view>> kernels_by_caller;
    for (const NativeLaunch* launch : launches) {
      const std::vector<Place>& frames = launch->frames;
      if (depth < frames.size())
        kernels_by_caller[line_of(frames[frames.size() - 1 - depth])].insert(launch->kernel);
    }
    if (kernels_by_caller.size() == 1) continue;
    const auto differ = [](const auto& one, const auto& other) {
      return std::ranges::none_of(one.second,
                                  [&](auto name) { return other.second.contains(name); });
    };
    return std::ranges::adjacent_find(kernels_by_caller, differ) != kernels_by_caller.end();
  }
}

}  // namespace

std::set<FileAndLine> find_launch_wrappers(std::vector<NativeLaunch> launches) {
  constexpr int most_nested_wrappers = 16;
  std::set<FileAndLine> wrappers;
  for (int depth = 0; depth < most_nested_wrappers; ++depth) {
    const std::size_t known = wrappers.size();
    std::map<FileAndLine, std::vector<const NativeLaunch*>> by_line;
    for (NativeLaunch& launch : launches) {
      std::vector<Place>& frames = launch.frames;
      while (!frames.empty() && wrappers.contains(line_of(frames.back()))) frames.pop_back();
      if (frames.size() > 1) by_line[line_of(frames.back())].push_back(&launch);
    }
    for (const auto& [line, own] : by_line) {
      if (passes_closure(*own.front()) || callers_choose_kernels(own)) wrappers.insert(line);
    }
    if (wrappers.size() == known) break;
  }
  return wrappers;
}

}  // namespace warpsight::resolve
