// Programs that are written out call by call, with their stacks.
#pragma once

#include "hand_built.hpp"

namespace warpsight::test {

class CallByCall : public HandBuilt {
 protected:
  using Kinds = std::vector<std::pair<std::string, std::uint64_t>>;

  /// A frame of the script, which lasts as long as the object.
  class Scope {
   public:
    Scope(CallByCall& program, const model::Frame& frame)
        : stack_(&program.stack_), outer_(*stack_) {
      *stack_ = program.dictionary.intern(model::StackNode{frame, outer_});
    }
    Scope(const Scope&) = delete;
    ~Scope() { *stack_ = outer_; }

   private:
    model::StackId* stack_;
    model::StackId outer_;
  };

  model::Frame line(const char* function, std::uint32_t number, const char* file = script) {
    return {name(file), name(function), number};
  }
  model::Frame address(std::uint64_t number) {
    return {name("/a/solver"), name("build"), 0, number};
  }
  model::SiteId here(const model::Frame& frame) {
    const Scope leaf(*this, frame);
    return dictionary.intern(model::Site{.stack = stack_});
  }

  void launch_at(const model::Frame& frame, std::int64_t duration = millisecond) {
    kernel("work", now += 10, duration, here(frame));
    now += duration;
  }
  void wait_at(const model::Frame& frame) {
    call("cudaStreamSynchronize", model::CallRole::sync_stream, now += 10, 5).site = here(frame);
  }
  void read_at(const model::Frame& frame) {
    call("cudaMemcpy", model::CallRole::copy, now += 10, 5).site = here(frame);
    batch.copies.push_back({work(now + 1, 2), 8, 1, model::Direction::from_device});
  }
  /// Its source has a loop over the layers at lines 102 and 103.
  void call_model_at(const model::Frame& frame) {
    const Scope caller(*this, frame);
    const Scope dispatch(*this, line("Module._call_impl", 7, module));
    launch_at(line("Net.forward", 101));
    for (int layer = 0; layer < 8; ++layer) {
      const Scope forward(*this, line("Net.forward", 103));
      const Scope inner(*this, line("Module._call_impl", 7, module));
      for (const std::uint32_t number : {111, 112}) launch_at(line("Block.forward", number));
    }
    launch_at(line("Net.forward", 104));
  }
  void step_optimizer_at(const model::Frame& frame) {
    const Scope caller(*this, frame);
    const std::int64_t start = now;
    launch_at(line("Optimizer.wrapper", 9, "/lib/site-packages/torch/optim/optimizer.py"));
    batch.ranges.push_back({start, now - start, thread, path({"Optimizer.step#SGD.step"})});
  }
  void block_at(const model::Frame& frame, std::int64_t duration) {
    const Scope caller(*this, frame);
    const model::SiteId site = here(line("Queue.get", 171, "/usr/lib/python3.12/queue.py"));
    batch.host_samples.push_back({now + duration / 2, thread, site, model::ThreadState::waiting});
    now += duration;
  }
  void declare_loops(std::initializer_list<std::pair<std::uint32_t, std::uint32_t>> extents) {
    batch.source_loops.push_back({name(module)});
    batch.source_loops.push_back({name(script), 102, 103});
    for (const auto& [first, last] : extents)
      batch.source_loops.push_back({name(script), first, last});
  }

  findings::Assessment finish() {
    end(process_);
    return result();
  }
  static Kinds kinds_of(const report::Report& report) {
    Kinds kinds;
    for (const report::KindRow& kind : report.step_kinds())
      kinds.emplace_back(kind.name, kind.budget.steps->count);
    return kinds;
  }
  static std::vector<std::uint64_t> rounds_of(const report::Report& report) {
    std::vector<std::uint64_t> rounds;
    std::ranges::transform(report.loops, std::back_inserter(rounds), &Loop::rounds);
    return rounds;
  }

  static constexpr const char* script = "/a/script.py";
  static constexpr const char* module = "/lib/site-packages/torch/nn/modules/module.py";
  std::int64_t now = millisecond;

 private:
  model::ProcessId process_ = begin();
  model::StackId stack_{};
};

}  // namespace warpsight::test
