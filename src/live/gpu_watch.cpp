#include "base/host.hpp"
#include "device/xid_listener.hpp"
#include "live/watchers.hpp"

namespace warpsight::live {
namespace {

class GpuWatch {
 public:
  GpuWatch(std::shared_ptr<Board> board, WatchOptions options, unsigned index)
      : board_(std::move(board)), options_(std::move(options)), known_{{.index = index}} {}

  [[noreturn]] void run() {
    // The first reading is quick, so that there is something to show.
    for (std::chrono::nanoseconds period{};; period = options_.interval) {
      const auto reading = std::make_shared<const GpuReading>(read(Clock::now() + period));
      board_->post([&](Latest& latest) { latest.gpus.at(known_.index) = reading; });
    }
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

  void read_into(GpuReading& reading, Clock::time_point due) const {
    // Activity is a mean, and is measured over the time until the reading is due.
    reading.activity = gpu_->measure_activity(
        std::chrono::duration_cast<std::chrono::milliseconds>(due - Clock::now()));
    std::this_thread::sleep_until(due);
    reading.utilization = gpu_->utilization();
    reading.memory = gpu_->memory_info();
    reading.power = gpu_->power_watts();
    reading.temperature = gpu_->temperature_celsius();
    reading.clock_limits = gpu_->clock_limits();
    reading.processes = gpu_->processes();
    if (!options_.for_metrics) return;
    reading.power_limit = gpu_->power_limit_watts();
    reading.energy = gpu_->energy_joules();
    reading.clocks = gpu_->clocks();
    reading.ecc = gpu_->ecc();
    reading.remapped_rows = gpu_->remapped_rows();
  }

  GpuReading read(Clock::time_point due) {
    GpuReading reading;
    try {
      if (!gpu_) open();
      read_into(reading = known_, due);
      failing_ = false;
    } catch (const Error& error) {
      if (!std::exchange(failing_, true)) board_->say(error.what());
      std::this_thread::sleep_until(due);
      (reading = known_).error = error.what();
    }
    // A GPU that is lost says why with an Xid.
    for (const std::uint64_t xid : xids_ ? xids_->take() : std::vector<std::uint64_t>()) {
      ++*known_.xid_count;
      known_.last_xid = xid;
    }
    reading.xid_count = known_.xid_count;
    reading.last_xid = known_.last_xid;
    reading.answered = true;
    reading.time = Clock::now();
    return reading;
  }

  std::shared_ptr<Board> board_;
  WatchOptions options_;
  GpuReading known_;  // What outlasts a reading.
  std::optional<Device> gpu_;
  std::optional<device::XidListener> xids_;
  bool failing_ = false;
};

}  // namespace

void watch_gpus(const std::shared_ptr<Board>& board, const WatchOptions& options) try {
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
  for (unsigned index = 0; index < count; ++index)
    start_quiet_thread("gpu", [=] { GpuWatch(board, options, index).run(); }).detach();
} catch (const Error& error) {
  board->post([&](Latest& latest) {
    latest.no_gpus = error;
    latest.gpus_listed = true;
  });
}

}  // namespace warpsight::live
