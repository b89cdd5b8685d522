#pragma once

#include "model/source.hpp"
#include "warpsight/recorder.hpp"

namespace warpsight {

/// What a Recorder has so far, for any analysis.
class RecorderSource : public model::Source {
 public:
  explicit RecorderSource(std::shared_ptr<const Recorder> recorder)
      : recorder_(std::move(recorder)) {}
  void read(model::ReadContext& context, model::Sink& sink) const override;

 private:
  std::shared_ptr<const Recorder> recorder_;
};

}  // namespace warpsight
