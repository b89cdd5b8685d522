#include "record/core/origins.hpp"

namespace warpsight::record {

void Origins::start(const model::RecordOptions& options) {
  lines_ = !options.no_lines;
  if (lines_) python_.search();
}

model::Site Origins::locate(model::CallRole) {
  if (!lines_.load(std::memory_order_relaxed)) return {};
  return {.stack = python_.current()};
}

void Origins::work() {
  if (!lines_) return;
  python_.search();  // A program can load Python at any time.
  python_.publish();
}

void Origins::add_output() { python_.publish_again(); }

}  // namespace warpsight::record
