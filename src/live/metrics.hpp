// What `serve` answers. docs/serve.md lists the metrics, whose names are public.
#pragma once

#include <string>

#include "live/board.hpp"

namespace warpsight::live {

std::string metrics_text(const Latest& latest);
/// One line for each watcher that is stuck, or nothing.
std::string health_problems(const Latest& latest, const WatchOptions& options);

}  // namespace warpsight::live
