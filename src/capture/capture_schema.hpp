// How events are stored: each table's number, and its columns in file order.
// Released numbers and positions never change. New columns go at the end.
#pragma once

#include <tuple>

#include "capture/bit_stream.hpp"
#include "model/events.hpp"

namespace warpsight::capture {

/// The range of an event's site, which is all of it that the first release stored. The whole site
/// is in a later column.
template <class Event>
struct RangeOf {
  model::SiteId Event::* site;
};
template <class Event>
RangeOf(model::SiteId Event::*) -> RangeOf<Event>;

template <class... Members>
struct Table {
  std::uint64_t number;
  std::tuple<Members...> columns;
};

template <class... Members>
constexpr Table<Members...> table(std::uint64_t number, Members... columns) {
  return {number, {columns...}};
}

template <class... Members>
constexpr auto work_table(std::uint64_t number, Members... columns) {
  using W = model::GpuWork;
  return table(number, &W::start, &W::duration, &W::correlation, &W::device, &W::context,
               &W::stream, &W::graph_node, columns...);
}

constexpr auto schema(const model::DeviceInfo*) {
  using E = model::DeviceInfo;
  return table(1, &E::device, &E::shown_id, &E::uuid, &E::name, &E::multiprocessors,
               &E::memory_bytes);
}

constexpr auto schema(const model::GraphNode*) {
  return table(2, &model::GraphNode::node, RangeOf{&model::GraphNode::site},
               &model::GraphNode::site);
}

constexpr auto schema(const model::Launch*) {
  using E = model::Launch;
  return table(3, &E::correlation, &E::thread, &E::device, &E::context, &E::stream, &E::name,
               RangeOf{&E::site}, &E::inherited, &E::graph, &E::site);
}

constexpr auto schema(const model::Call*) {
  using E = model::Call;
  return table(4, &E::start, &E::duration, &E::correlation, &E::thread, &E::context, &E::stream,
               &E::api, &E::result, &E::role, &E::captured, &E::site);
}

constexpr auto schema(const model::Kernel*) {
  using E = model::Kernel;
  return work_table(5, &E::name, &E::graph, &E::grid_id, &E::grid_x, &E::grid_y, &E::grid_z,
                    &E::block_x, &E::block_y, &E::block_z, &E::cluster_x, &E::cluster_y,
                    &E::cluster_z, &E::registers, &E::static_shared_bytes, &E::dynamic_shared_bytes,
                    &E::measure, &E::variance);
}

constexpr auto schema(const model::Copy*) {
  using E = model::Copy;
  return work_table(6, &E::bytes, &E::count, &E::direction, &E::pageable, &E::asynchronous,
                    &E::measure, &E::variance, &E::migration, &E::address);
}

constexpr auto schema(const model::Memset*) {
  using E = model::Memset;
  return work_table(7, &E::bytes, &E::asynchronous, &E::measure, &E::variance);
}

constexpr auto schema(const model::MemoryChange*) {
  using E = model::MemoryChange;
  return table(8, &E::time, &E::bytes, &E::address, &E::device, RangeOf{&E::site}, &E::kind,
               &E::carried, &E::site);
}

constexpr auto schema(const model::Failure*) {
  using E = model::Failure;
  return table(9, &E::time, &E::bytes, &E::thread, &E::device, &E::code, &E::api, &E::name,
               RangeOf{&E::site}, &E::fatal, &E::carried, &E::file, &E::site);
}

constexpr auto schema(const model::Range*) {
  using E = model::Range;
  return table(10, &E::start, &E::duration, &E::thread, &E::path, &E::mark, &E::serial);
}

constexpr auto schema(const model::Sample*) {
  using E = model::Sample;
  return table(11, &E::time, &E::device, &E::utilization, &E::memory_used, &E::milliwatts,
               &E::on_demand, &E::throttle, &E::sm_mhz, &E::max_sm_mhz, &E::sm_activity,
               &E::tensor_activity, &E::dram_activity);
}

constexpr auto schema(const model::Note*) {
  return table(12, &model::Note::time, &model::Note::kind, &model::Note::value, &model::Note::text);
}

constexpr auto schema(const model::KernelTotal*) {
  using E = model::KernelTotal;
  return table(13, &E::device, &E::name, &E::count, &E::timed, &E::time, &E::shortest, &E::longest,
               &E::sampled, &E::samples, &E::variance);
}

constexpr auto schema(const model::TransferTotal*) {
  using E = model::TransferTotal;
  return table(14, &E::device, &E::direction, &E::memset, &E::count, &E::bytes, &E::time,
               &E::timed_bytes);
}

constexpr auto schema(const model::MemoryTotal*) {
  using E = model::MemoryTotal;
  return table(15, &E::device, &E::kind, &E::peak, &E::allocations);
}

constexpr auto schema(const model::OpenRange*) {
  using E = model::OpenRange;
  return table(16, &E::start, &E::thread, &E::path, &E::serial);
}

constexpr auto schema(const model::Overlap*) {
  return table(17, &model::Overlap::earlier, &model::Overlap::later);
}

constexpr auto schema(const model::SourceFile*) {
  return table(18, &model::SourceFile::path, &model::SourceFile::hash);
}

constexpr auto schema(const model::Translation*) {
  return table(19, &model::Translation::from, &model::Translation::to);
}

constexpr auto sample_table(std::uint64_t number) {
  using E = model::HostSample;
  return table(number, &E::time, &E::thread, &E::site, &E::state, &E::wait, &E::holds_gil,
               &E::gil_holder, &E::thread_name);
}

constexpr auto schema(const model::HostSample*) { return sample_table(20); }

constexpr auto schema(const model::ArgumentList*) {
  using E = model::ArgumentList;
  return table(21, &E::correlation, &E::node, &E::layout, &E::words);
}

constexpr auto schema(const model::ArgumentWord*) { return table(22, &model::ArgumentWord::value); }

constexpr auto schema(const model::HeapSpan*) {
  using E = model::HeapSpan;
  return table(23, &E::start, &E::time, &E::device, &E::highest, &E::highest_reserved,
               &E::allocated, &E::reserved, &E::allocations, &E::holdings, &E::refusals,
               &E::requested, &E::free_on_gpu, &E::asker, &E::lowest);
}

constexpr auto schema(const model::Holding*) {
  using E = model::Holding;
  return table(24, &E::bytes, &E::count, &E::floor, &E::site);
}

constexpr auto collective_table(std::uint64_t number) {
  using E = model::Collective;
  return table(number, &E::start, &E::duration, &E::name, &E::communicator, &E::sequence, &E::bytes,
               &E::ranks, &E::correlation, &E::on_host, &E::again, &E::group, &E::peer,
               &E::launched_on, &E::thread, &E::site);
}

constexpr auto schema(const model::Collective*) { return collective_table(25); }

constexpr auto schema(const model::Payload*) {
  using E = model::Payload;
  return table(26, &E::time, &E::thread, &E::range, &E::name, &E::value, &E::real);
}

constexpr auto schema(const model::StepEnd*) {
  using E = model::StepEnd;
  return table(27, &E::time, &E::number, &E::thread, &E::range, &E::traced);
}

constexpr auto schema(const model::Window*) {
  using E = model::Window;
  return table(28, &E::start, &E::duration, &E::number, &E::earlier_time, &E::steps, &E::reason);
}

constexpr auto schema(const model::UntracedSample*) { return sample_table(29); }
constexpr auto schema(const model::UntracedCollective*) { return collective_table(30); }

constexpr auto schema(const model::SourceLoop*) {
  using E = model::SourceLoop;
  return table(31, &E::path, &E::first_line, &E::last_line, &E::is_statement);
}

constexpr auto schema(const model::Timing*) {
  return table(32, &model::Timing::correlation, &model::Timing::time, &model::Timing::margin);
}

// These two hold the sampled calls. See call_format.hpp.

constexpr auto schema(const model::CallKind*) {
  using E = model::CallKind;
  return table(33, &E::api, &E::site, &E::device, &E::context, &E::stream, &E::result, &E::role,
               &E::order, &E::captured, &E::graph, &E::name, &E::graph_id, &E::grid_x, &E::grid_y,
               &E::grid_z, &E::block_x, &E::block_y, &E::block_z, &E::cluster_x, &E::cluster_y,
               &E::cluster_z, &E::registers, &E::static_shared_bytes, &E::dynamic_shared_bytes,
               &E::bytes, &E::count, &E::direction, &E::pageable, &E::asynchronous,
               &E::awaited_stream, &E::queued_since);
}

constexpr auto schema(const PackedBits*) { return table(34, &PackedBits::low, &PackedBits::high); }

constexpr auto schema(const model::ChainNode*) {
  using E = model::ChainNode;
  return table(35, &E::graph_id, &E::place, &E::time, &E::timings, &E::role, &E::device, &E::name,
               &E::grid_x, &E::grid_y, &E::grid_z, &E::block_x, &E::block_y, &E::block_z,
               &E::cluster_x, &E::cluster_y, &E::cluster_z, &E::registers, &E::static_shared_bytes,
               &E::dynamic_shared_bytes, &E::bytes, &E::direction, &E::pageable, &E::asynchronous);
}

constexpr auto schema(const model::StreamInfo*) {
  return table(36, &model::StreamInfo::stream, &model::StreamInfo::order);
}

constexpr auto schema(const model::EventWait*) {
  using E = model::EventWait;
  return table(37, &E::time, &E::thread, &E::stream, &E::awaited_stream, &E::recorded);
}

constexpr auto schema(const model::RecorderTime*) {
  using E = model::RecorderTime;
  return table(38, &E::time, &E::calls, &E::in_calls, &E::between_calls);
}

constexpr auto schema(const model::Compilation*) {
  using E = model::Compilation;
  return table(42, &E::time, &E::duration, &E::kind, &E::part, &E::abandoned, &E::is_late,
               &E::caller, &E::function, &E::culprit, &E::reason);
}

constexpr auto schema(const model::GeneratedCall*) {
  using E = model::GeneratedCall;
  return table(43, &E::frame, &E::operators, &E::nn_module, &E::module_type);
}

constexpr auto schema(const model::ThreadSample*) {
  using E = model::ThreadSample;
  return table(44, &E::time, &E::thread, &E::site, &E::wait, &E::holds_gil, &E::thread_name,
               &E::pid, &E::parent_pid);
}

constexpr auto schema(const model::PageFault*) {
  using E = model::PageFault;
  return table(45, &E::start, &E::duration, &E::device, &E::address, &E::count);
}

constexpr auto schema(const model::KernelCode*) {
  using E = model::KernelCode;
  return table(46, &E::name, &E::registers, &E::local_bytes, &E::instructions,
               &E::spill_instructions, &E::file, &E::line);
}

// These two define a segment's stacks and sites, and are read before the tables that use them.
// They are the last tables, since only then does the writer know which are new.

constexpr auto schema(const model::StackNode*) {
  using E = model::StackNode;
  return table(254, &E::parent, &E::file, &E::function, &E::line, &E::address);
}

constexpr auto schema(const model::Site*) {
  using E = model::Site;
  return table(255, &E::range, &E::stack, &E::operation, &E::backward, &E::begins_operation,
               &E::operation_inferred, &E::nn_module);
}

}  // namespace warpsight::capture
