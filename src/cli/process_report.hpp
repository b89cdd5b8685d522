#pragma once

#include "report/tally.hpp"

namespace warpsight::cli {

/// It has only where the Python threads of a process, and of those below it, are now.
/// With `native`, it has all threads, and the frames of C and C++ too.
report::Report report_of_process(std::uint32_t pid, const report::OwnCode& own,
                                 bool native = false);

}  // namespace warpsight::cli
