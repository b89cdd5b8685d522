#include "findings/finding.hpp"

namespace warpsight::findings {
namespace {

std::pair<std::string, std::string_view> cause_and_remedy(model::Throttle throttle) {
  switch (throttle) {
    case model::Throttle::setting:
      return {"a clock setting", "Ask its operator about `nvidia-smi --reset-gpu-clocks`."};
    case model::Throttle::power_cap:
      return {"its power limit", "Ask its operator whether the limit can be raised."};
    case model::Throttle::heat:
      return {"heat", "Check its cooling."};
    default:
      return {"a hardware slowdown", "Check its power supply and its cooling."};
  }
}

}  // namespace

Findings clocks_held_back(const report::Report& report) {
  Findings found;
  for (const report::DeviceRow& gpu : report.devices) {
    const report::HeldClocks& clocks = gpu.clocks;
    if (clocks.held < 3) continue;
    const double share = clocks.lost / static_cast<double>(clocks.working);
    if (share < 0.1) continue;
    const auto stake =
        static_cast<std::uint64_t>(share * static_cast<double>(gpu.busy_time.count()));
    const auto [cause, remedy] = cause_and_remedy(clocks.worst);
    found.push_back(
        {"The clocks of {gpu} were held back by {cause} in {held} of {working} samples, to as low "
         "as {lowest} of {highest} MHz, which cost up to {stake}.",
         remedy,
         {{"cause", cause},
          {"held", fact::Count{clocks.held}},
          {"working", fact::Count{clocks.working}},
          {"lowest", clocks.lowest_mhz},
          {"highest", clocks.max_mhz},
          {"stake", fact::Time{stake}}},
         stake,
         gpu.metrics.device_id});
  }
  return found;
}

}  // namespace warpsight::findings
