#pragma once

#include <optional>

#include "report/steps/host_event.hpp"
#include "resolve/by_id.hpp"

namespace warpsight::report {

/// Works out each site's CallSite once. They never move or change, so other threads may read them.
class CallSites {
 public:
  explicit CallSites(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// `compiler_caller` is the stack that called a compiler, if the site is in one.
  const CallSite* of(model::SiteId site, bool is_graph,
                     std::optional<model::StackId> compiler_caller);

 private:
  const model::Dictionary* dictionary_;
  resolve::ById<model::SiteId, std::optional<CallSite>> known_;
};

}  // namespace warpsight::report
