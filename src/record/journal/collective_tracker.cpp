#include "record/journal/collective_tracker.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>

namespace warpsight::record {
namespace {

// More than the threads that a process has inside NCCL at once.
constexpr std::size_t most_groups = 256;
constexpr std::size_t most_expected = 4096;

const void* first_argument(void** parameters, void** extra) {
  if (parameters != nullptr) return parameters[0];
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) return extra[1];
  }
  return nullptr;
}

}  // namespace

std::optional<NcclKernel> nccl_kernel(const char* symbol, void** parameters, void** extra) {
  if (symbol == nullptr) return std::nullopt;
  const char* name = symbol + std::strspn(symbol, "_Z0123456789");
  const auto starts_with = [name](std::string_view start) {
    return std::strncmp(name, start.data(), start.size()) == 0;
  };
  if (!starts_with("nccl") && !starts_with("msccl")) return std::nullopt;
  NcclKernel kernel;
  // The mangled name has the parameters' types. Kernels for symmetric memory have other ones.
  const std::string_view signature = name;
  if (signature.ends_with("P11ncclDevCommmP8ncclWork") ||
      signature.find("24ncclDevKernelArgsStorage") != std::string_view::npos) {
    if (const void* argument = first_argument(parameters, extra))
      std::memcpy(&kernel.communicator, argument, sizeof kernel.communicator);
  }
  return kernel;
}

void CollectiveTracker::expect_communicator(std::uint32_t ranks) {
  if (expected_sizes_.size() == most_expected) expected_sizes_.assign(most_expected / 2, 0);
  expected_sizes_.push_back(ranks);
}

void CollectiveTracker::set_size(model::NameId communicator, std::uint32_t ranks) {
  communicators_[communicator].ranks = ranks;
}

// A new communicator is one of those expected, so its size is known if they all have the same.
CollectiveTracker::Communicator& CollectiveTracker::find_or_add(model::NameId communicator) {
  const auto [entry, added] = communicators_.try_emplace(communicator);
  if (!added || expected_sizes_.empty()) return entry->second;
  if (std::ranges::adjacent_find(expected_sizes_, std::not_equal_to()) != expected_sizes_.end())
    std::ranges::fill(expected_sizes_, 0);
  entry->second.ranks = expected_sizes_.back();
  expected_sizes_.pop_back();
  return entry->second;
}

bool CollectiveTracker::is_unnamed(const model::Collective& call) const {
  return dictionary_->text(call.communicator) == model::unnamed_communicator;
}

void CollectiveTracker::number(model::Collective& call) {
  if (call.on_host) {
    // MPI's ranks share their collectives, but not their sends and receives.
    if (call.thread == model::ThreadId::none ||
        !model::is_point_to_point(dictionary_->text(call.name)))
      call.sequence = ++communicators_[call.communicator].calls;
    return;
  }
  // Until their kernels say whose they are, unnamed calls are counted together.
  Communicator& communicator =
      is_unnamed(call) ? communicators_[model::NameId::none] : find_or_add(call.communicator);
  call.ranks = communicator.ranks;
  if (!model::is_point_to_point(dictionary_->text(call.name))) call.sequence = ++communicator.calls;
}

void CollectiveTracker::await_launch(model::Collective& call, model::ThreadId thread,
                                     model::SiteId site) {
  const auto is_transfer = [this](const model::Collective& one) {
    return model::is_point_to_point(dictionary_->text(one.name));
  };
  if (const auto last = std::ranges::find(groups_, thread, &Group::caller); last != groups_.end()) {
    const bool is_alike = last->first_call.communicator == call.communicator;
    const bool is_awaited = last->launcher == model::ThreadId::none;
    // Every send and receive has a kernel, so one that has not had it yet is still being grouped.
    if (is_alike && is_awaited && is_transfer(last->first_call) && is_transfer(call))
      call.group = last->first_call.group;
    if (call.group == last->first_call.group) {
      last->is_ambiguous = last->is_ambiguous || !is_alike;
      return;
    }
  }
  // A communicator takes no call before its last is launched, so that one had no kernel.
  std::erase_if(groups_, [&](const Group& group) {
    return group.caller == thread && group.launcher == model::ThreadId::none &&
           group.first_call.communicator == call.communicator && !is_unnamed(call);
  });
  if (groups_.size() == most_groups) groups_.pop_back();
  groups_.push_front({.first_call = call, .caller = thread, .site = site});
}

// Where the address does not decide, the newest is likeliest: an older one may never be launched.
CollectiveTracker::Group* CollectiveTracker::awaited_group(Address address) {
  const auto known = names_.find(address);
  Group* newest = nullptr;
  for (Group& group : groups_) {
    const model::Collective& call = group.first_call;
    if (group.launcher != model::ThreadId::none) continue;
    if (known != names_.end() && known->second == call.communicator) return &group;
    if (call.ranks == 1 && call.sequence > 0) continue;  // NCCL only copies for a lone rank.
    if (newest == nullptr) {
      newest = &group;
    } else {
      newest->is_ambiguous = group.is_ambiguous = true;
    }
  }
  return newest;
}

// Each GPU numbers them in the order of first use, which the ranks of one communicator share.
model::NameId CollectiveTracker::name_by_address(Address address) {
  const auto [entry, added] = names_.try_emplace(address);
  if (added) {
    entry->second =
        dictionary_->intern(model::unnamed_communicator_name(++unnamed_counts_[address.first]));
  }
  return entry->second;
}

std::optional<model::Collective> CollectiveTracker::match(model::Launch& launch,
                                                          NcclKernel kernel) {
  const Address address(launch.device,
                        kernel.communicator != 0 ? kernel.communicator : number_of(launch.stream));
  const auto own = std::ranges::find_if(groups_, [&](const Group& group) {
    return group.caller == launch.thread || group.launcher == launch.thread;
  });
  Group* group = own != groups_.end() ? &*own : awaited_group(address);
  if (group == nullptr) return std::nullopt;
  group->launcher = launch.thread;
  if (group->caller != launch.thread) {
    launch.site = group->site;
    launch.inherited = false;
  }
  model::Collective row = group->first_call;
  if (is_unnamed(row)) {
    row.communicator = name_by_address(address);
    row.ranks = find_or_add(row.communicator).ranks;
  } else if (!group->is_ambiguous) {
    names_[address] = row.communicator;
  }
  row.correlation = launch.correlation;
  row.launched_on = launch.device;
  row.again = true;
  return row;
}

}  // namespace warpsight::record
