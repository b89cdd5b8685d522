#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "resolve/coverage.hpp"
#include "which/stamp_join.hpp"

#include "resolve/own_code.hpp"
#include "resolve/pass.hpp"
#include "warpsight/which.hpp"

namespace warpsight::which {

using Question = std::variant<GridId, CorrelationId, std::vector<StampLine>>;

/// Like Matches, but a million of them do not each hold their names.
struct Answer {
  /// One process's use of one GPU.
  struct Lane {
    model::ProcessId process{};
    std::string host;
    std::uint32_t pid = 0;
    std::optional<std::uint32_t> device_id;
    std::int64_t origin = 0;
  };
  struct Found {
    model::Kernel kernel;
    std::uint32_t lane = 0;
    resolve::Cause cause;
  };

  /// Overwrites `launch`, reusing its memory.
  void describe(const Pairing& pairing, KernelLaunch& launch) const;
  [[nodiscard]] bool any_ambiguous() const;

  std::vector<StampLine> stamps;  // Empty where an id was asked for.
  std::vector<Pairing> pairings;
  std::vector<std::size_t> unmatched;
  /// Why stamps are unmatched, as `Joined` has it.
  std::optional<std::int64_t> excess_offset;
  bool inconsistent = false;
  resolve::Coverage coverage;

  std::deque<Found> found;
  std::unordered_map<std::size_t, std::vector<Argument>> arguments;  // By place in `found`.
  std::vector<Lane> lanes;
  std::unordered_map<model::NameId, std::string> names;
  std::unordered_map<model::SiteId, std::vector<std::string>> ranges;
  std::unordered_map<model::SiteId, Place> places;
};

Answer answer(const model::Source& source, Question question, const WhichOptions& options,
              const resolve::OwnCode& own = {});

}  // namespace warpsight::which
