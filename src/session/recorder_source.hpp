#pragma once

#include "trace/source.hpp"
#include "warpsight/recorder.hpp"

namespace warpsight {

/// What a Recorder has so far, for any analysis.
class RecorderSource : public trace::Source {
 public:
  explicit RecorderSource(std::shared_ptr<const Recorder> recorder)
      : recorder_(std::move(recorder)) {}
  void read(trace::ReadContext& context, trace::Sink& sink) const override;

 private:
  std::shared_ptr<const Recorder> recorder_;
};

}  // namespace warpsight
