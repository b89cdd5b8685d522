// The native frames that await names, and how a recorded process hands them to its `run`.
//
// They go through a hidden file of the capture, one for each `run`. So `run` need not read any
// segment, finds only its own processes' frames, and misses none that --keep has deleted.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "model/events.hpp"

namespace warpsight::capture {

struct Build {
  std::string path;
  std::string mark;  // As build_mark gives it.
  friend auto operator<=>(const Build&, const Build&) = default;
};

/// Addresses of frames, each with that of a frame that it called in the same binary, or 0.
using Addresses = std::map<std::uint64_t, std::uint64_t>;

struct NativeFrames {
  std::map<Build, Addresses> addresses;
  /// Those that were launched. A host function of such a name is the compiler's.
  std::set<std::string> kernels;
};

/// Picks out each frame and kernel once.
class NativeFrameFinder {
 public:
  explicit NativeFrameFinder(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// `stacks` are those that `batch` brought. Kernels count only once there is a native frame.
  void find(std::span<const model::StackId> stacks, const model::Batch& batch, NativeFrames& found);

 private:
  const model::Dictionary* dictionary_;
  std::unordered_set<model::StackNode, model::NodeHash> frames_;
  std::unordered_set<model::NameId> kernels_;
};

/// `launcher` is the identity of a `run`.
std::filesystem::path frame_list_path(const std::filesystem::path& capture,
                                      std::string_view launcher);
/// Returns false if the disk refused.
bool append_frames(const std::filesystem::path& list, const NativeFrames& frames);
/// Reads the whole lines from `offset` on, and moves it past them.
NativeFrames read_frames(const std::filesystem::path& list, std::uint64_t& offset);

}  // namespace warpsight::capture
