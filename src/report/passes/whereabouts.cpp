// Where each process is, or last was.
#include "model/frameworks/roles.hpp"
#include "report/budget/charges.hpp"
#include "report/ranks/hang.hpp"
#include "report/ranks/process_trail.hpp"
#include "report/ranks/stuck_threads.hpp"
#include "report/section.hpp"
#include "report/steps/source_loops.hpp"

namespace warpsight::report {
namespace {

bool has_role(const Place& frame, model::Role role) {
  return model::frame_has(role, frame.file.value_or(""), frame.function.value_or(""));
}

class WhereaboutsPass : public Section {
 public:
  using Section::Section;

  [[nodiscard]] bool counts_steps() const override { return true; }

  void take(const resolve::Events& events) override {
    for (const model::Sample& sample : events.batch->samples)
      idle_[events.process->gpu(sample.device)].follow(sample);
    if (events.process->launcher) return;
    source_loops_.add(events.batch->source_loops);
    trails_[events.process->id].follow(events, *dictionary_);
    for (const resolve::Kernel& kernel : events.kernels) {
      if (kernel->timed() || is_never_timed(*kernel.record))
        has_ever_finished_[kernel->name] = true;
    }
  }

  void fill(Report& report) const override {
    Activities activities(*dictionary_);
    for (const auto& [id, trail] : trails_) {
      if (trail.threads.empty() && trail.progress == model::no_value) continue;
      const resolve::Process& process = resolver_->roster().processes().at(id);
      Whereabouts& row = report.whereabouts.emplace_back(
          Whereabouts{process.rank, process.host, process.pid, process.fate,
                      resolver_->roster().is_stopped(process)});
      const std::int64_t until = add_threads(trail, process, activities, row);
      if (trail.progress == model::no_value || trail.paused ||
          (trail.untraced && !trail.has_steps_or_collectives))
        continue;
      row.is_on_standby = process.stands_by;
      row.is_sampled = process.is_sampled;
      row.silence = process.stops.outside(trail.progress, until);
      row.end = process.last_time;
      row.collectives = trail.collectives;
      row.since_collective = static_cast<std::uint64_t>(std::max<std::int64_t>(
          row.end - (trail.last_collective >= 0 ? trail.last_collective : trail.progress), 0));
      add_collectives(trail, row);
      if (row.silence < shortest_hang) continue;
      const Load load = process.is_sampled ? load_after(trail.progress, process) : Load::busy;
      const auto unfinished = process.end ? trail.unfinished : resolver_->unfinished_of(id);
      if (load != Load::idle) add_unfinished(unfinished, load == Load::busy, row);
      row.is_setting_up = row.is_setting_up || may_load_module(trail, unfinished);
    }
  }

 private:
  /// The latest stretch in which NVML saw no kernel on a GPU.
  struct IdleStretch {
    void follow(const model::Sample& sample) {
      if (sample.utilization < 0) return;
      const bool was_idle = std::exchange(is_idle, sample.utilization == 0);
      if (is_idle && !was_idle) start = sample.time;
      (is_idle ? end : last_busy) = std::max<std::int64_t>(sample.time, 0);
    }

    std::int64_t start = model::end_of_time;
    std::int64_t end = 0;
    std::int64_t last_busy = 0;
    bool is_idle = false;
  };

  enum class Load : std::uint8_t { idle, unknown, busy };

  // Sampled work that nothing waited for is not known to have ended. NVML can tell.
  [[nodiscard]] Load load_after(std::int64_t progress, const resolve::Process& process) const {
    constexpr std::int64_t delay_of_nvml = 1'000'000'000;
    Load load = Load::idle;
    for (const auto& [number, device] : process.devices) {
      const IdleStretch& idle = idle_[device.gpu];
      if (!device.used ||
          (idle.end - delay_of_nvml > progress && idle.start < process.last_time - delay_of_nvml))
        continue;
      load = std::max(load, idle.last_busy - delay_of_nvml > progress ? Load::busy : Load::unknown);
    }
    return load;
  }

  // Returns until when its leading thread was seen where the row has it.
  std::int64_t add_threads(const ProcessTrail& trail, const resolve::Process& process,
                           Activities& activities, Whereabouts& row) const {
    const resolve::Places& places = resolver_->places();
    const model::ThreadId leading = trail.leading_thread(process);
    std::int64_t until = process.last_time;
    const auto longest = std::ranges::max_element(trail.stays, {}, [&](const auto& stay) {
      return std::tuple(stay.first.first == leading, stay.second.length, stay.second.last.time);
    });
    for (auto [thread, seen] : trail.threads) {
      // Its very last samples are of its exit.
      if (thread == leading && process.fate.kind != resolve::Fate::running &&
          longest != trail.stays.end() && longest->first.first == leading) {
        seen = longest->second.last;
        until = seen.time;
      }
      const std::vector<Place>& stack = places.stack_of(seen.site);
      if (stack.empty()) continue;
      row.threads.insert(thread == leading ? row.threads.begin() : row.threads.end(),
                         thread_row(thread, seen, thread == leading ? until : process.last_time));
      if (thread != leading) continue;
      row.activity = Charge{TimeUse::host, activities.of(seen.site).activity}.cause();
      row.is_at_own_line =
          seen.sampled && places.owner_of(places.of(seen.site)) == resolve::Owner::user;
      const bool imports = is_importing(seen.site, stack);
      row.is_in_distributed_code = has_role(stack.back(), model::Role::communicates) && !imports;
      row.is_setting_up = imports || makes_communicator(seen.site);
      row.has_left_loop = has_left_loop(trail.last_launch.site, seen.site);
    }
    for (const auto& [thread, seen] : trail.other_threads) {
      if (!trail.threads.contains(thread))
        row.threads.push_back(thread_row(thread, seen, process.last_time));
    }
    find_stuck_threads(trail, places, row);
    return until;
  }

  [[nodiscard]] Whereabouts::Thread thread_row(model::ThreadId id,
                                               const ProcessTrail::Sighting& seen,
                                               std::int64_t until) const {
    Whereabouts::Thread row =
        thread_at(id, seen.site, seen.name, *dictionary_, resolver_->places());
    if (name_of(seen.wait).empty()) return row;
    row.wait = seen.wait;
    row.holds_gil = seen.holds_gil;
    row.age = static_cast<std::uint64_t>(std::max<std::int64_t>(until - seen.since, 0));
    return row;
  }

  // Where the source's loops are not known, it may be in one.
  [[nodiscard]] bool has_left_loop(model::SiteId launch, model::SiteId now) const {
    const auto before = dictionary_->nodes(dictionary_->site(launch).stack);
    const auto after = dictionary_->nodes(dictionary_->site(now).stack);
    for (std::size_t depth = 0; depth < std::min(before.size(), after.size()); ++depth) {
      const model::Frame &one = before[depth], &other = after[depth];
      if (one.file != other.file || one.function != other.function) return depth > 0;
      const bool has_source = dictionary_->text(one.file).ends_with(".py");
      if ((!source_loops_.knows(one.file) && (has_source || one.line != other.line)) ||
          source_loops_.around(one.file, one.line, other.line))
        return false;
      if (one.line != other.line) return true;
    }
    return false;
  }

  // Further out than the user's line, it is the user's own module that runs.
  [[nodiscard]] bool is_importing(model::SiteId site, const std::vector<Place>& stack) const {
    const auto own = std::find(stack.rbegin(), stack.rend(), resolver_->places().of(site));
    return std::any_of(stack.rbegin(), own,
                       [](const Place& frame) { return has_role(frame, model::Role::imports); });
  }

  [[nodiscard]] bool makes_communicator(model::SiteId site) const {
    return std::ranges::any_of(model::range_names(*dictionary_, site), [](const std::string& name) {
      return model::range_has(model::Role::makes_communicator, name);
    });
  }

  [[nodiscard]] CollectiveCall call_of(const model::Collective& call) const {
    return {std::string(dictionary_->text(call.name)),
            call.bytes >= 0 ? std::optional<std::uint64_t>(call.bytes) : std::nullopt};
  }

  void add_collectives(const ProcessTrail& trail, Whereabouts& row) const {
    // One that timed out has ended.
    const auto& ended = trail.ended_on_host;
    if (!trail.open_on_host.empty()) {
      row.waits_on_host = call_of(trail.open_on_host.begin()->second);
    } else if (ended && row.silence >= shortest_hang &&
               ended->start + ended->duration - trail.progress >
                   static_cast<std::int64_t>(*row.silence / 2)) {
      row.waits_on_host = call_of(*ended);
    }
    for (const auto& [communicator, calls] : trail.on_gpu) {
      if (trail.mixed.contains(communicator)) continue;
      auto& latest = row.latest_collectives[std::string(dictionary_->text(communicator))];
      const std::size_t skipped = row.silence >= shortest_hang ? 0 : calls.size() - 1;
      for (std::size_t at = skipped; at < calls.size(); ++at)
        latest[calls[at].sequence] = call_of(calls[at]);
    }
  }

  // The driver loads a kernel's module, or compiles its PTX, inside its first launch. That also
  // waits for any kernel that runs, so all before it must have finished.
  [[nodiscard]] bool may_load_module(const ProcessTrail& trail,
                                     const std::vector<resolve::Unfinished>& launches) const {
    return trail.is_in_launch && !trail.launches_block && launches.size() == 1 &&
           launches.front().launch.correlation == trail.last_launch.correlation &&
           !has_ever_finished_[trail.last_launch.name];
  }

  // CUPTI holds back finished kernels behind a hung one, so the oldest may be innocent. Unless one
  // `must_run`, only a kernel that has never finished is a suspect.
  void add_unfinished(const std::vector<resolve::Unfinished>& launches, bool must_run,
                      Whereabouts& row) const {
    bool is_new = false;
    for (const auto& [launch, grid_id] : launches) {
      const std::string name = launch.graph && !grid_id
                                   ? "a graph"
                                   : resolve::full_kernel_name(*dictionary_, launch.name);
      if (resolve::is_collective(name)) {
        row.has_unfinished_collective = true;
        return;
      }
      if (is_new || ((row.unfinished_kernel || !must_run) && has_ever_finished_[launch.name]))
        continue;
      is_new = !has_ever_finished_[launch.name];
      row.unfinished_kernel = {name, resolver_->places().of(launch.site)};
    }
  }

  std::map<model::ProcessId, ProcessTrail> trails_;
  SourceLoops source_loops_;
  PerGpu<IdleStretch> idle_;
  resolve::ById<model::NameId, bool> has_ever_finished_;
};

}  // namespace

std::unique_ptr<Section> whereabouts_pass(const resolve::Resolver& resolver) {
  return std::make_unique<WhereaboutsPass>(resolver);
}

}  // namespace warpsight::report
