// The steps that one range ended, as the host timed and sampled them.
#pragma once

#include "report/standby/profile.hpp"
#include "report/steps/step_statistics.hpp"

namespace warpsight::report {

using HostSteps = StepStatistics<Profile, Profile>;

/// The steps, and the profile of those that are measured. There must be one.
std::pair<Steps, Profile> summarise(const HostSteps& steps, const resolve::Places& places,
                                    std::int64_t origin);

}  // namespace warpsight::report
