#pragma once

#include "report/tally.hpp"

namespace warpsight::cli {

/// It has only where the Python threads of a process, and of those below it, are now.
report::Report report_of_process(std::uint32_t pid, const report::OwnCode& own);

}  // namespace warpsight::cli
