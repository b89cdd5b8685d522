#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/running_totals.hpp"
#include "capture/batch_codec.hpp"
#include "symbols/namer.hpp"
#include "warpsight/device.hpp"

namespace warpsight::api {

/// This process's events since a Recorder began: packed, to be read again, and tallied as they
/// come.
class LiveRecording : public model::Source {
 public:
  /// `started_late` says that CUDA was in use before.
  explicit LiveRecording(bool started_late);

  /// Takes a chunk from the recorder library.
  void receive(std::string_view payload);
  void note(model::GapKind kind, std::string_view detail = {});
  void lose_events() noexcept { lost_events_ = true; }
  /// Adds a reading of each GPU, and the names of new native frames.
  void sample();

  [[nodiscard]] report::Report report(report::Depth depth);
  void read(model::ReadContext& context, model::Sink& sink) const override;
  /// Throws Error where the capture cannot be written whole.
  void save(const std::filesystem::path& folder);

 private:
  void identify(model::DeviceInfo& info);
  void keep(const model::Batch& batch);
  void add_to_totals(const model::Batch& batch);

  model::Process process_;
  model::Dictionary dictionary_;
  capture::BatchDecoder decoder_{dictionary_};
  capture::BatchEncoder encoder_{dictionary_};
  capture::NativeFrameFinder frame_finder_{dictionary_};
  capture::NativeFrames unnamed_;
  // Forking would disturb the program.
  symbols::Namer namer_{dictionary_, symbols::Reading::in_this_process};
  std::int64_t lag_ = 250'000'000;
  std::optional<RunningTotals> totals_;  // Empty once an event came too late for them.
  std::vector<std::string> chunks_;
  std::vector<std::int64_t> earliest_;  // Of each chunk.
  std::map<model::DeviceNumber, Device> gpus_;
  bool lost_events_ = false;
  std::multiset<std::uint64_t> live_addresses_;
};

}  // namespace warpsight::api
