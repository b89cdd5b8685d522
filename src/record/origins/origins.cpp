#include "record/origins/origins.hpp"

namespace warpsight::record {

void Origins::start(const model::RecordOptions& options) {
  lines_ = !options.no_lines;
  always_native_ = options.native;
  if (lines_) {
    python_.search();
    python_.check_on_this_thread();  // Now, since a program may sandbox itself once CUDA is up.
  }
  torch_.start(lines_);
  if (lines_) sampler_.start(options.native);
}

void Origins::watch_this_thread() {
  if (!lines_) return;
  python_.check_on_this_thread();
  sampler_.watch_this_thread();
}

void Origins::stop() {
  torch_.stop();
  sampler_.stop();
}

Located Origins::locate_fully() {
  if (!lines_.load(std::memory_order_relaxed)) return {};
  sampler_.watch_this_thread();
  model::Caller own = python_.current();
  own.stack = xla_.below(own.stack);
  Located located{.running = own.stack};
  model::Site& site = located.site = torch_.site_of(own, &located.lacks_forward_line);
  if (always_native_ || !python_.present()) {
    const bool is_own = site.stack == located.running;
    site.stack = native_.current(site.stack);
    located.running = is_own ? site.stack : native_.current(located.running);
  }
  return located;
}

void Origins::set_up(StackWay& way) {
  if (!lines_) return;
  watch_this_thread();
  way.python_ = python_.present() ? &python_ : nullptr;
  way.native_ = always_native_ || !python_.present() ? &native_ : nullptr;
  way.frames_ = way.native_ == nullptr ? python_.own_frames() : cpython::OwnFrames();
}

void Origins::work(bool all) {
  torch_.look_for_libraries();
  if (!lines_) return;
  torch_.tensors().publish(all);
  python_.search();  // A program can load Python at any time.
  python_.publish(all);
}

void Origins::add_output() {
  python_.publish_again();
  sampler_.publish_again();
  torch_.tensors().publish_again();
}

}  // namespace warpsight::record
