#pragma once

#include "model/source.hpp"
#include "report/tally.hpp"
#include "warpsight/recorder.hpp"

namespace warpsight {

/// What a Recorder has so far, for any analysis.
class RecorderSource : public model::Source {
 public:
  explicit RecorderSource(std::shared_ptr<const Recorder> recorder)
      : recorder_(std::move(recorder)) {}
  void read(model::ReadContext& context, model::Sink& sink) const override;
  /// What an analysis would give, from running totals where those can give it.
  [[nodiscard]] report::Report report(report::Depth depth) const;

 private:
  std::shared_ptr<const Recorder> recorder_;
};

}  // namespace warpsight
