#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "warpsight/trace.hpp"

namespace warpsight {

/// The figures of a Recorder at one moment.
struct Snapshot {
  std::vector<TraceDevice> devices;
  Completeness completeness;
};

/// What happened in between. Peaks cannot be subtracted and are left empty: for a region's own,
/// give it a Recorder of its own.
WARPSIGHT_API Snapshot operator-(const Snapshot& after, const Snapshot& before);

/// Records the whole process, in memory, from its construction to `stop()`. It is safe across
/// threads. Several can run at once or in turn, and under `warpsight run`, whose recorder they
/// share.
///
/// Its figures cover the work that has finished, so synchronise the device before asking for them.
class WARPSIGHT_API Recorder {
 public:
  /// Throws Error where there is no driver or no CUPTI, or another profiler holds CUPTI.
  Recorder();
  Recorder(Recorder&&) noexcept;
  Recorder& operator=(Recorder&&) noexcept;
  ~Recorder();

  /// Once the last Recorder has stopped, other tools can use CUPTI. The results stay available.
  void stop();

  [[nodiscard]] Snapshot snapshot() const;
  /// The `metrics` of each device of `snapshot()`.
  [[nodiscard]] std::vector<DeviceMetrics> metrics() const;
  [[nodiscard]] Matches which(std::span<const Stamp> stamps) const;
  /// Writes what it has so far as a new capture. Throws Error if `folder` exists.
  void save(const std::filesystem::path& folder) const;

 private:
  friend class RecorderSource;
  class State;
  std::unique_ptr<State> state_;
};

/// An NVTX range for the enclosing scope, which Nsight Systems sees too.
/// `Range range("blur", {{"radius", 3}})` is named `blur radius=3`.
class WARPSIGHT_API Range {
 public:
  struct Parameter {
    template <class Value>
    Parameter(std::string_view name, const Value& value) {
      std::ostringstream out;
      out << name << '=' << value;
      text = out.str();
    }
    std::string text;
  };

  explicit Range(std::string_view name, std::initializer_list<Parameter> parameters = {});
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();

 private:
  bool pushed_;
};

}  // namespace warpsight
