#include "model/dictionary.hpp"

#include <algorithm>

namespace warpsight::model {
namespace {

constexpr std::size_t bytes_per_entry = 96;

}  // namespace

NameId Dictionary::intern(std::string_view text) {
  if (text.empty()) return NameId::none;
  text = text.substr(0, max_name_bytes);
  const std::scoped_lock lock(mutex_);
  if (const auto found = name_ids_.find(text); found != name_ids_.end()) return found->second;
  const auto id = static_cast<NameId>(names_.size());
  name_ids_.emplace(names_.emplace_back(text), id);
  bytes_ += bytes_per_entry + text.size();
  return id;
}

PathId Dictionary::intern(const PathNode& node) {
  const std::scoped_lock lock(mutex_);
  const std::uint32_t depth = paths_.at(index_of(node.parent)).depth + 1;
  if (depth > max_range_depth) return node.parent;
  if (const auto found = path_ids_.find(node); found != path_ids_.end()) return found->second;
  const auto id = static_cast<PathId>(paths_.size());
  paths_.push_back({node, depth});
  path_ids_.emplace(node, id);
  bytes_ += bytes_per_entry;
  return id;
}

NameId Dictionary::find(std::string_view text) const {
  const std::scoped_lock lock(mutex_);
  const auto found = name_ids_.find(text.substr(0, max_name_bytes));
  return found == name_ids_.end() ? NameId::none : found->second;
}

PathId Dictionary::find(const PathNode& node) const {
  const std::scoped_lock lock(mutex_);
  const auto found = path_ids_.find(node);
  return found == path_ids_.end() ? PathId::none : found->second;
}

std::string_view Dictionary::text(NameId name) const {
  const std::scoped_lock lock(mutex_);
  return names_.at(index_of(name));
}

PathNode Dictionary::node(PathId path) const {
  const std::scoped_lock lock(mutex_);
  return paths_.at(index_of(path)).node;
}

std::vector<PathNode> Dictionary::nodes(PathId path) const {
  std::vector<PathNode> chain;
  for (; path != PathId::none; path = chain.back().parent) chain.push_back(node(path));
  std::reverse(chain.begin(), chain.end());
  return chain;
}

std::size_t Dictionary::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace warpsight::model
