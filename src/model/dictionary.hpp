#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace warpsight::model {

enum class NameId : std::uint32_t { none };
/// A chain of nested NVTX ranges.
enum class PathId : std::uint32_t { none };

struct PathNode {
  PathId parent{};
  NameId name{};
  NameId domain{};
  friend auto operator<=>(const PathNode&, const PathNode&) = default;
};

inline constexpr std::size_t max_name_bytes = 64 << 10;
inline constexpr std::size_t max_range_depth = 256;

/// Stores each name and each range path once. Ids count from 1, a parent's before its children's.
/// Safe across threads; the views that it returns live as long as it does.
class Dictionary {
 public:
  /// Keeps the first `max_name_bytes` of `text`. The empty name is `NameId::none`.
  NameId intern(std::string_view text);
  /// Returns the parent where the path would be deeper than `max_range_depth`.
  PathId intern(const PathNode& node);

  /// `none` where it is not stored.
  [[nodiscard]] NameId find(std::string_view text) const;
  [[nodiscard]] PathId find(const PathNode& node) const;

  [[nodiscard]] std::string_view text(NameId name) const;
  [[nodiscard]] PathNode node(PathId path) const;
  /// The ranges of `path`, outermost first.
  [[nodiscard]] std::vector<PathNode> nodes(PathId path) const;

  /// Roughly the memory that it holds.
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct StoredPath {
    PathNode node;
    std::uint32_t depth = 0;
  };

  mutable std::mutex mutex_;
  std::deque<std::string> names_{1};
  std::unordered_map<std::string_view, NameId> name_ids_;
  std::vector<StoredPath> paths_{1};
  std::map<PathNode, PathId> path_ids_;
  std::size_t bytes_ = 0;
};

inline std::optional<std::string> text_or_none(const Dictionary& dictionary, NameId name) {
  if (name == NameId::none) return std::nullopt;
  return std::string(dictionary.text(name));
}

template <class Id>
constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

}  // namespace warpsight::model
