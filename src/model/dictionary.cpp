#include "model/dictionary.hpp"

#include <algorithm>

namespace warpsight::model {

template <class Id, class Node>
Id Dictionary::Table<Id, Node>::intern(const Node& node, std::uint32_t depth) {
  if (const auto found = ids.find(node); found != ids.end()) return found->second;
  const auto id = static_cast<Id>(nodes.size());
  nodes.emplace_back(node, depth);
  ids.emplace(node, id);
  return id;
}

template <class Id, class Node>
Id Dictionary::Table<Id, Node>::intern_below_parent(const Node& node, std::size_t max_depth) {
  const std::uint32_t depth = nodes.at(index_of(node.parent)).second + 1;
  return depth > max_depth ? node.parent : intern(node, depth);
}

template <class Id, class Node>
std::vector<Node> Dictionary::Table<Id, Node>::chain(Id id) const {
  std::vector<Node> links(nodes.at(index_of(id)).second);
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    *link = nodes[index_of(id)].first;
    id = link->parent;
  }
  return links;
}

NameId Dictionary::intern(std::string_view text) {
  if (text.empty()) return NameId::none;
  text = text.substr(0, max_name_bytes);
  const std::scoped_lock lock(mutex_);
  if (const auto found = name_ids_.find(text); found != name_ids_.end()) return found->second;
  const auto id = static_cast<NameId>(names_.size());
  name_ids_.emplace(names_.emplace_back(text), id);
  text_bytes_ += text.size();
  return id;
}

PathId Dictionary::intern(const PathNode& node) {
  const std::scoped_lock lock(mutex_);
  return paths_.intern_below_parent(node, max_range_depth);
}

StackId Dictionary::intern(const StackNode& node) {
  const std::scoped_lock lock(mutex_);
  return stacks_.intern_below_parent(node, max_stack_depth);
}

SiteId Dictionary::intern(const Site& site) {
  if (site == Site{}) return SiteId::none;
  const std::scoped_lock lock(mutex_);
  return sites_.intern(site, 0);
}

NameId Dictionary::find(std::string_view text) const {
  const std::scoped_lock lock(mutex_);
  const auto found = name_ids_.find(text.substr(0, max_name_bytes));
  return found == name_ids_.end() ? NameId::none : found->second;
}

std::string_view Dictionary::text(NameId name) const {
  const std::scoped_lock lock(mutex_);
  return names_.at(index_of(name));
}

PathNode Dictionary::node(PathId path) const {
  const std::scoped_lock lock(mutex_);
  return paths_.nodes.at(index_of(path)).first;
}

StackNode Dictionary::node(StackId stack) const {
  const std::scoped_lock lock(mutex_);
  return stacks_.nodes.at(index_of(stack)).first;
}

Site Dictionary::site(SiteId site) const {
  const std::scoped_lock lock(mutex_);
  return sites_.nodes.at(index_of(site)).first;
}

std::vector<PathNode> Dictionary::nodes(PathId path) const {
  const std::scoped_lock lock(mutex_);
  return paths_.chain(path);
}

std::vector<StackNode> Dictionary::nodes(StackId stack) const {
  const std::scoped_lock lock(mutex_);
  return stacks_.chain(stack);
}

std::size_t Dictionary::bytes() const {
  constexpr std::size_t bytes_per_entry = 96;
  const std::scoped_lock lock(mutex_);
  return text_bytes_ + bytes_per_entry * (name_ids_.size() + paths_.ids.size() +
                                          stacks_.ids.size() + sites_.ids.size());
}

std::vector<std::string> range_names(const Dictionary& dictionary, PathId path) {
  std::vector<std::string> names;
  for (const PathNode& node : dictionary.nodes(path))
    names.emplace_back(dictionary.text(node.name));
  return names;
}

}  // namespace warpsight::model
