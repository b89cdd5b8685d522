#include "launch/monitor.hpp"

#include <bit>
#include <condition_variable>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "capture/process_state.hpp"
#include "device/sample.hpp"
#include "model/job_notes.hpp"

namespace warpsight::launch {
namespace {

// NVML refreshes utilisation at most six times a second.
constexpr std::chrono::milliseconds sampling_period{200};
constexpr std::chrono::milliseconds patience_for_last_sample{1500};
constexpr std::chrono::milliseconds time_between_looks{500};

model::Process launcher_process() {
  model::Process process = capture::this_process();
  process.launcher = true;
  return process;
}

// A chunk for each reading of an idle GPU would make 1.5 MB an hour.
bool can_wait(const model::Batch& batch) {
  constexpr std::int64_t longest_wait = 5'000'000'000;
  return batch.notes.empty() && batch.devices.empty() &&
         (batch.thread_samples.empty() ||
          now_ns() - batch.thread_samples.front().time < longest_wait) &&
         std::ranges::all_of(batch.samples, [now = now_ns()](const model::Sample& sample) {
           return sample.utilization <= 0 && now - sample.time < longest_wait;
         });
}

}  // namespace

// All that the sampler's threads touch, since they can outlive the monitor.
struct Monitor::Inbox {
  struct Mail {
    std::map<unsigned, std::string> uuids;
    std::vector<model::Sample> samples;
    std::vector<std::string> lost_gpus;
    std::optional<std::string> no_nvml;
  };

  template <class Change>
  void post(const Change& change) {
    const std::scoped_lock lock(mutex);
    change(mail);
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  Mail mail;
  bool closed = false;
};

class Monitor::InboxReader : public device::GpuReader {
 public:
  InboxReader(std::shared_ptr<Inbox> inbox, const Device& gpu)
      : inbox_(std::move(inbox)), gpu_(gpu) {}

  static device::GpuReaders for_all_gpus(const std::shared_ptr<Inbox>& inbox) try {
    const std::vector<Device> gpus = Device::get_all_devices();
    device::GpuReaders readers;
    readers.reserve(gpus.size());
    for (const Device& gpu : gpus) readers.push_back(std::make_shared<InboxReader>(inbox, gpu));
    return readers;
  } catch (const Error& error) {
    inbox->post([&](Inbox::Mail& mail) { mail.no_nvml = error.what(); });
    return {};
  }

  bool read() override try {
    if (!std::exchange(named_, true)) {
      const std::string uuid = gpu_.prefixed_uuid();
      inbox_->post([&](Inbox::Mail& mail) { mail.uuids[gpu_.index().value] = uuid; });
    }
    model::Sample sample = device::sample_of(gpu_);
    device::add_activity(gpu_, activity_, sample);
    inbox_->post([&](Inbox::Mail& mail) { mail.samples.push_back(sample); });
    return true;
  } catch (const Error& lost) {
    inbox_->post([&](Inbox::Mail& mail) { mail.lost_gpus.emplace_back(lost.what()); });
    return false;
  }

 private:
  std::shared_ptr<Inbox> inbox_;
  Device gpu_;
  device::ActivityMeter activity_;
  bool named_ = false;
};

Monitor::Monitor(const std::filesystem::path& capture, std::string_view program,
                 const JobPlace& place, const model::RecordOptions& options)
    : writer_(capture, launcher_process(), *dictionary_, options.keep),
      naming_(capture::frame_list_path(capture, capture::identity_of(writer_.token())),
              *dictionary_),
      inbox_(std::make_shared<Inbox>()) {
  batch_.notes = model::job_notes(place, *dictionary_, now_ns());
  note(model::NoteKind::program, 0, program);
}

void Monitor::note(model::NoteKind kind, std::int64_t value, std::string_view text) {
  if (kind == model::NoteKind::not_recorded) unrecorded_ = true;
  batch_.notes.push_back({now_ns(), kind, value, dictionary_->intern(text)});
}

void Monitor::note_gap(model::GapKind kind, std::string_view detail) {
  batch_.notes.push_back(model::gap_note(now_ns(), kind, *dictionary_, detail));
}

void Monitor::note_roll_call() {
  const capture::RollCall::Answers answers = roll_call_.take();
  for (const std::uint64_t token : answers.tokens)
    note(model::NoteKind::expects_process, 0, capture::identity_of(token));
  for (const std::uint32_t pid : answers.pids) {
    stopped_looks_[pid] = 0;
    if (tree_) tree_->leave_out(pid);
  }
  for (const int problem : answers.problems)
    note_gap(model::GapKind::unwritten_process, errno_text(problem));
}

// It takes two looks, since a tracer such as strace stops a process for a moment at each call.
void Monitor::note_stopped_processes() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + time_between_looks;
  for (auto entry = stopped_looks_.begin(); entry != stopped_looks_.end();) {
    auto& [pid, looks] = *entry;
    const capture::ProcessState state = capture::state_of_process(pid);
    looks = state == capture::ProcessState::stopped ? looks + 1 : 0;
    // It is said again at each power of two, in case the process ran between two looks.
    if (looks > 1 && std::has_single_bit(looks)) note(model::NoteKind::seen_stopped, pid, {});
    entry = state == capture::ProcessState::gone ? stopped_looks_.erase(entry) : std::next(entry);
  }
}

void Monitor::write_inbox(bool is_last) {
  Inbox::Mail mail;
  inbox_->post([&](Inbox::Mail& posted) { std::swap(mail, posted); });
  for (const auto& [index, uuid] : mail.uuids)
    batch_.devices.push_back({model::DeviceNumber{index}, index, dictionary_->intern(uuid)});
  batch_.samples.insert(batch_.samples.end(), mail.samples.begin(), mail.samples.end());
  for (const std::string& lost : mail.lost_gpus) note_gap(model::GapKind::gpu_lost, lost);
  if (mail.no_nvml && !unrecorded_) note_gap(model::GapKind::nvml_unavailable, *mail.no_nvml);
  for (model::ThreadSample& sample : tree_ ? tree_->take() : std::vector<model::ThreadSample>()) {
    sample.time -= sample.time % (1 << 16);  // Those bits are noise, and much of a sample's size.
    batch_.thread_samples.push_back(sample);
  }
  if (can_wait(batch_) && !is_last) return;
  writer_.write(batch_);
  batch_.clear();
}

void Monitor::start_sampling(std::function<void()> each_period) {
  sampler_ = device::Sampler::start(sampling_period,
                                    [inbox = inbox_] { return InboxReader::for_all_gpus(inbox); });
  naming_.start();
  writing_ = start_quiet_thread("monitor", [this, each_period = std::move(each_period)] {
    for (bool closed = false; !closed;) {
      note_roll_call();
      note_stopped_processes();
      write_inbox();
      for (const model::Batch& names : naming_.take()) writer_.write(names);
      each_period();
      // A GPU's index is written at once, since a report of the running job needs it.
      std::unique_lock lock(inbox_->mutex);
      inbox_->changed.wait_for(lock, sampling_period,
                               [this] { return inbox_->closed || !inbox_->mail.uuids.empty(); });
      closed = inbox_->closed;
    }
  });
}

void Monitor::stop_threads(std::chrono::nanoseconds patience) {
  if (tree_) tree_->stop();
  if (const auto sampler = std::exchange(sampler_, std::nullopt))
    nvml_is_stuck_ = !sampler->finish(patience);
  if (!writing_.joinable()) return;
  inbox_->post([this](Inbox::Mail&) { inbox_->closed = true; });
  writing_.join();
}

void Monitor::finish(const std::optional<Ending>& ending) {
  const std::int64_t end = now_ns();
  stop_threads(patience_for_last_sample);
  note_roll_call();
  if (ending) {
    note(ending->signal ? model::NoteKind::signalled : model::NoteKind::exited,
         ending->signal.value_or(ending->status), {});
  }
  if (nvml_is_stuck_) note_gap(model::GapKind::nvml_stuck);
  // The wait for a stuck NVML is no part of the run.
  for (model::Note& last : batch_.notes) last.time = end;
  write_inbox(true);
  const std::int64_t last_sample = nvml_is_stuck_ ? end : now_ns();
  naming_.finish();
  for (model::Batch& names : naming_.take()) {
    for (model::Note& remark : names.notes) remark.time = end;
    writer_.write(names);
  }
  writer_.finish(last_sample);
}

}  // namespace warpsight::launch
