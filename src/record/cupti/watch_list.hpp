#pragma once

#include <array>
#include <string>

#include "driver/cupti.hpp"
#include "model/events.hpp"
#include "model/record_options.hpp"

namespace warpsight::record {

struct WatchedCall {
  model::NameId name{};  // `none` where CUPTI has no such call.
  model::CallRole role{};
  bool returns_status = false;
  /// These two are watched for the sake of kernels' arguments.
  bool sets_kernel_node = false;
  bool unloads_code = false;
};

/// Every call that the loaded CUPTI knows, sorted into roles by its name, so that calls which a
/// later CUDA adds are watched too.
class WatchList {
 public:
  WatchList(const driver::Cupti& cupti, model::Dictionary& dictionary);

  /// Asks for callbacks: for calls that have a role or, with `all_calls`, for every one. Returns
  /// the names of the needed ones that will go unseen, or nothing.
  [[nodiscard]] std::string enable(CUpti_SubscriberHandle subscriber,
                                   const model::RecordOptions& options);

  [[nodiscard]] const WatchedCall& at(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return calls_[domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 1 : 0].at(id);
  }

 private:
  static constexpr CUpti_CallbackId id_limit = 2048;

  const driver::Cupti* cupti_;
  std::array<std::array<WatchedCall, id_limit>, 2> calls_{};
};

}  // namespace warpsight::record
