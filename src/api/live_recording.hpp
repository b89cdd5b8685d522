#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/batch_codec.hpp"
#include "report/tally.hpp"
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
  void note(model::NoteKind kind, std::string_view text);
  void lose_events() noexcept { lost_events_ = true; }
  /// Adds a reading of each GPU.
  void sample();

  [[nodiscard]] report::Report report() const { return totals_.tally.report(); }
  void read(model::ReadContext& context, model::Sink& sink) const override;
  /// Throws Error where the capture cannot be written whole.
  void save(const std::filesystem::path& folder) const;

 private:
  void identify(model::DeviceInfo& info);
  void keep(const model::Batch& batch);

  model::Process process_;
  model::Dictionary dictionary_;
  capture::BatchDecoder decoder_{dictionary_};
  capture::BatchEncoder encoder_{dictionary_};
  report::Analysis totals_{dictionary_, report::Depth::figures};
  std::vector<std::string> chunks_;
  std::vector<std::int64_t> earliest_;  // Of each chunk.
  std::map<model::DeviceNumber, Device> gpus_;
  bool lost_events_ = false;
  std::multiset<std::uint64_t> live_addresses_;
};

}  // namespace warpsight::api
