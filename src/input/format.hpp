// One kind of INPUT. A format is a file that defines `NAME_format`, and a line in formats.inc.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "input/progress.hpp"
#include "model/source.hpp"

namespace warpsight::input {

/// An existing file or folder that the user named.
struct Candidate {
  std::filesystem::path path;
  /// A file's first 512 bytes, after any gunzipping. Empty for a folder.
  std::string start;
};

/// It is offered each path that no earlier format took, and then reads all that it claimed.
class Format : public model::Source {
 public:
  /// For the message that refuses a path.
  struct Names {
    std::string_view input;
    /// What it looks for in a folder, in the plural. Empty if it takes no folders.
    std::string_view in_folder;
    bool named_first = false;
  };

  [[nodiscard]] virtual Names names() const = 0;
  /// Returns whether it takes the path. Throws Error for one that is of this format but unusable.
  virtual bool claim(const Candidate& candidate) = 0;
  /// How many parts `read` gives one after another, each in a time order of its own.
  [[nodiscard]] virtual std::size_t source_count() const = 0;
  /// For a file that no format took: throws Error if this one knows what the user should do.
  virtual void advise(const Candidate& /*candidate*/) const {}
};

#define WARPSIGHT_FORMAT(name) std::unique_ptr<Format> name##_format(const Progress& progress);
#include "input/formats.inc"
#undef WARPSIGHT_FORMAT

}  // namespace warpsight::input
