#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/ids.hpp"

namespace warpsight::model {

/// One rank's part in an exchange between ranks. It is written when it is called, since it may
/// never end, and `again` once its kernel is launched or, on the host, once it has ended. For a
/// `group`, each launch writes only the first call again.
struct Collective {
  std::int64_t start = 0;
  std::int64_t duration = no_value;
  NameId name{};
  NameId communicator{};
  /// Among its communicator's, from 1. A send or a receive has none, but for gloo's.
  std::uint64_t sequence = 0;
  /// Of one rank's share.
  std::int64_t bytes = no_value;
  std::uint32_t ranks = 0;  // 0 where it is not known.
  Correlation correlation{};
  bool on_host = false;
  bool again = false;
  /// The same for the calls of a process that NCCL launches together. 0 for those of others.
  std::uint64_t group = 0;
  std::uint32_t peer = no_id;  // Of a send or a receive.
  DeviceNumber launched_on = DeviceNumber::none;
  /// Only a call of MPI has these two. It blocks that thread.
  ThreadId thread = ThreadId::none;
  SiteId site{};
  bool untraced = false;  // It is not stored, but chooses the table.
};

/// One spelling for "ncclAllReduce", "gloo:all_reduce", "allreduce_coalesced" and a kernel's name.
std::optional<std::string_view> collective_named_in(std::string_view spelling);
/// The same, or the spelling itself where that names no known kind.
std::string collective_name(std::string_view spelling);

constexpr bool is_point_to_point(std::string_view name) {
  return name == "send" || name == "recv" || name == "send_recv" || name == "wait";
}

/// Before 2.25, NCCL's calls do not say which communicator they are on, and all have this one.
inline constexpr std::string_view unnamed_communicator = "nccl";
/// What their launches have instead: "nccl" for the first that a GPU uses, then "nccl 2" and so on.
std::string unnamed_communicator_name(std::uint32_t number);

constexpr bool is_later_unnamed_communicator(std::string_view name) {
  return name.starts_with("nccl ");
}
constexpr bool is_unnamed_communicator(std::string_view name) {
  return name == unnamed_communicator || is_later_unnamed_communicator(name);
}

}  // namespace warpsight::model
