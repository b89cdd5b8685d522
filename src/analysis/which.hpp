#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "analysis/stamp_join.hpp"
#include "model/source.hpp"
#include "warpsight/metrics.hpp"
#include "warpsight/which.hpp"

namespace warpsight::analysis {

using Question = std::variant<GridId, CorrelationId, std::vector<input::StampLine>>;

/// Like Matches, but a million of them do not each hold their names.
struct Answer {
  struct Place {
    model::ProcessId process{};
    std::string host;
    std::uint32_t pid = 0;
    std::optional<std::uint32_t> device_id;
    std::int64_t origin = 0;
  };
  struct Found {
    model::Kernel kernel;
    std::uint32_t place = 0;
    std::uint32_t thread = model::no_id;
    model::NameId api{};
    model::PathId range{};
    std::int64_t call_start = 0;
  };

  /// Overwrites `launch`, reusing its memory.
  void describe(const Pairing& pairing, KernelLaunch& launch) const;
  [[nodiscard]] Matches spelled_out() const;

  std::vector<input::StampLine> stamps;  // Empty where an id was asked for.
  std::vector<Pairing> pairings;
  std::vector<std::size_t> unmatched;
  std::vector<std::string> notes;
  Completeness completeness;

  std::deque<Found> found;
  std::vector<Place> places;
  std::unordered_map<model::NameId, std::string> names;
  std::unordered_map<model::PathId, std::vector<std::string>> ranges;
};

Answer which(const model::Source& source, Question question, const WhichOptions& options);

}  // namespace warpsight::analysis
