#include "device/sampler.hpp"
#include "device/xid_listener.hpp"
#include "live/watchers.hpp"

namespace warpsight::live {
namespace {

class GpuWatch : public device::GpuReader {
 public:
  GpuWatch(std::shared_ptr<Board> board, WatchOptions options, unsigned index)
      : board_(std::move(board)), options_(std::move(options)), known_{{.index = index}} {}

  void measure_until(Clock::time_point due) override {
    attempt([&] {
      if (!gpu_) open();
      next_ = known_;
      next_.activity = gpu_->measure_activity(
          std::chrono::duration_cast<std::chrono::milliseconds>(due - Clock::now()));
    });
  }

  bool read() override {
    if (!next_.error) attempt([this] { read_into(next_); });
    failing_ = next_.error.has_value();
    // A GPU that is lost says why with an Xid.
    for (const std::uint64_t xid : xids_ ? xids_->take() : std::vector<std::uint64_t>()) {
      ++*known_.xid_count;
      known_.last_xid = xid;
    }
    next_.xid_count = known_.xid_count;
    next_.last_xid = known_.last_xid;
    next_.answered = true;
    next_.time = Clock::now();
    const auto reading = std::make_shared<const GpuReading>(next_);
    board_->post([&](Latest& latest) { latest.gpus.at(known_.index) = reading; });
    return true;
  }

 private:
  void open() {
    const Device gpu(NvmlIndex{known_.index});
    known_.uuid = gpu.prefixed_uuid();
    known_.name = gpu.name();
    known_.pci = gpu.pci_info();
    if (xids_.emplace(gpu).listening()) known_.xid_count = known_.xid_count.value_or(0);
    gpu_ = gpu;
  }

  void read_into(GpuReading& reading) {
    reading.utilization = gpu_->utilization();
    reading.memory = gpu_->memory_info();
    reading.power = gpu_->power_watts();
    reading.temperature = gpu_->temperature_celsius();
    reading.clock_limits = gpu_->clock_limits();
    reading.processes = gpu_->processes();
    std::vector<std::uint32_t> local_pids;
    for (const ProcessInfo& process : reading.processes.value_or(std::vector<ProcessInfo>())) {
      if (process.name) local_pids.push_back(process.pid);
    }
    reading.uses = processes_.look_at(local_pids);
    reading.shares = device::process_shares(*gpu_);
    if (!options_.for_metrics) return;
    reading.traffic = device::traffic_of(*gpu_);
    reading.memory_temperature = device::memory_temperature(*gpu_);
    reading.mig_instances = gpu_->mig_instances();
    reading.power_limit = gpu_->power_limit_watts();
    reading.energy = gpu_->energy_joules();
    reading.clocks = gpu_->clocks();
    reading.ecc = gpu_->ecc();
    reading.remapped_rows = gpu_->remapped_rows();
  }

  template <class Step>
  void attempt(const Step& step) try {
    step();
  } catch (const Error& error) {
    if (!failing_) board_->say(error.what());
    (next_ = known_).error = error.what();
  }

  std::shared_ptr<Board> board_;
  WatchOptions options_;
  GpuReading known_;  // What outlasts a reading.
  GpuReading next_;
  std::optional<Device> gpu_;
  std::optional<device::XidListener> xids_;
  ProcessWatch processes_;
  bool failing_ = false;
};

device::GpuReaders list_gpus(const std::shared_ptr<Board>& board, const WatchOptions& options) try {
  const unsigned count = Device::count();
  if (count == 0)
    throw Error(ErrorKind::no_driver,
                "the driver finds no GPU. In a container, pass one in with --gpus.");
  const DriverInfo driver = driver_info();
  board->post([&](Latest& latest) {
    for (unsigned index = 0; index < count; ++index)
      latest.gpus.push_back(
          std::make_shared<const GpuReading>(GpuReading{{.index = index}, Clock::now()}));
    latest.driver_version = driver.version;
    latest.gpus_listed = true;
  });
  device::GpuReaders watches;
  watches.reserve(count);
  for (unsigned index = 0; index < count; ++index)
    watches.push_back(std::make_shared<GpuWatch>(board, options, index));
  return watches;
} catch (const Error& error) {
  board->post([&](Latest& latest) {
    latest.no_gpus = error;
    latest.gpus_listed = true;
  });
  return {};
}

}  // namespace

void watch_gpus(const std::shared_ptr<Board>& board, const WatchOptions& options) {
  device::Sampler::start(options.interval, [=] { return list_gpus(board, options); });
}

}  // namespace warpsight::live
