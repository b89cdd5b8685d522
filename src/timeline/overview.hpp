// A run of any length as a timeline of bounded size. Where there are too many events, those that
// start close together on one track are merged into one span.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "resolve/resolver.hpp"

namespace warpsight::timeline {

struct Overview {
  enum class Kind : std::uint8_t { kernel, transfer, range, host };
  struct Label {
    Kind kind{};
    std::string text;
  };
  /// Times count from the start of the trace.
  struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint64_t busy = 0;
    std::uint64_t count = 1;
    /// The duration and the label of its longest event.
    std::int64_t longest = 0;
    std::uint32_t label = 0;
  };
  struct Track {
    std::string name;
    std::vector<Span> spans;
  };
  struct Series {
    std::string name;
    std::string unit;
    /// A time, the highest value from there to the next point, and the last such value.
    std::vector<std::array<std::int64_t, 3>> points;
  };

  /// Merges until at most `spans` are left, or each track has one.
  void coarsen(std::size_t spans);

  std::vector<Label> labels;
  std::vector<Track> tracks;
  std::vector<Series> series;
  /// The width of the stretches whose events were merged, or 0 where none were.
  std::int64_t resolution = 0;
  bool tracks_left_out = false;
};

inline constexpr std::size_t max_overview_spans = 120'000;

const char* copy_label(model::Direction direction);

class OverviewPass : public resolve::Pass {
 public:
  /// Call it once, after the reading.
  virtual Overview finish() = 0;
};

std::unique_ptr<OverviewPass> overview_pass(const resolve::Resolver& resolver);

}  // namespace warpsight::timeline
