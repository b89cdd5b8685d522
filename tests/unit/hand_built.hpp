// Runs that are written out event by event, for the tests of the resolver and the passes.
#pragma once

#include "findings/assessment.hpp"
#include "report/tally.hpp"
#include "support.hpp"

namespace warpsight::test {

inline constexpr std::int64_t millisecond = 1'000'000;

/// Events collect in `batch`, and `send` gives them to one process.
class HandBuilt : public testing::Test {
 protected:
  model::ProcessId begin(const model::Process& process = {"host", 100},
                         std::string_view uuid = "GPU-a") {
    const auto id = static_cast<model::ProcessId>(processes_++);
    resolver.begin_process(id, process);
    resolver.consume(id, {.devices = {{device, 3, name(uuid), {}, 100}}});
    return id;
  }

  model::ProcessId begin_rank(std::int64_t rank, std::int64_t of) {
    const model::ProcessId id = begin({"host", static_cast<std::uint32_t>(100 + rank)}, "");
    resolver.consume(
        id, {.notes = {{0, model::NoteKind::rank, rank}, {0, model::NoteKind::world_size, of}}});
    return id;
  }

  void send(model::ProcessId id) { resolver.consume(id, std::exchange(batch, {})); }
  void end(model::ProcessId id, model::ProcessEnd::State state = {}) {
    send(id);
    resolver.end_process(id, {state});
  }

  model::NameId name(std::string_view text) { return dictionary.intern(text); }
  model::PathId path(std::initializer_list<std::string_view> names) {
    model::PathId id{};
    for (const std::string_view text : names)
      id = dictionary.intern(model::PathNode{id, name(text)});
    return id;
  }
  model::SiteId site(std::initializer_list<std::string_view> names) {
    return dictionary.intern(model::Site{path(names)});
  }

  model::Call& call(std::string_view api, model::CallRole role, std::int64_t start,
                    std::int64_t duration) {
    correlation = model::Correlation{number_of(correlation) + 1};
    return batch.calls.emplace_back(
        model::Call{start, duration, correlation, thread, context, stream, name(api), 0, role});
  }
  model::Launch& launch(std::string_view function, std::int64_t time, model::SiteId at = {}) {
    call("cudaLaunchKernel", model::CallRole::launch, time, 1);
    return batch.launches.emplace_back(
        model::Launch{correlation, thread, device, context, stream, name(function), at});
  }
  /// Of the latest call.
  [[nodiscard]] model::GpuWork work(std::int64_t start, std::int64_t duration) const {
    return {start, duration, correlation, device, context, stream};
  }
  /// With its launch.
  model::Kernel& kernel(std::string_view function, std::int64_t start, std::int64_t duration,
                        model::SiteId at = {}) {
    launch(function, start - 2, at);
    return batch.kernels.emplace_back(model::Kernel{work(start, duration), name(function)});
  }
  void allocate(std::int64_t time, std::int64_t bytes, model::SiteId at = {}) {
    batch.memory.push_back({time, bytes, 0, device, at});
  }

  [[nodiscard]] findings::Assessment result() const {
    return findings::assess(analysis.tally.report());
  }

  static constexpr model::DeviceNumber device{0};
  static constexpr model::ContextId context{1};
  static constexpr model::ThreadId thread{100};
  model::StreamId stream{7};
  model::Correlation correlation{};
  model::Dictionary dictionary;
  report::Analysis analysis{dictionary, report::Depth::everything};
  resolve::Resolver& resolver = analysis.resolver;
  model::Batch batch;

 private:
  std::uint32_t processes_ = 0;
};

}  // namespace warpsight::test
