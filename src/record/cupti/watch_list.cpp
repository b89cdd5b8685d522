#include "record/cupti/watch_list.hpp"

#include "model/cuda_calls.hpp"

namespace warpsight::record {
namespace {

constexpr std::array api_domains{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API};

// A few of the runtime's calls return a string, a struct or nothing.
bool returns_status(std::string_view name) {
  if (name.starts_with("__")) return name.starts_with("__cudaLaunchKernel");
  return !name.starts_with("cudaGetError") && !name.starts_with("cudaCreateChannelDesc");
}

}  // namespace

WatchList::WatchList(const driver::Cupti& cupti, model::Dictionary& dictionary) : cupti_(&cupti) {
  for (std::size_t domain = 0; domain < api_domains.size(); ++domain) {
    for (CUpti_CallbackId id = 1; id < id_limit; ++id) {
      const char* name = nullptr;
      if (cupti.callback_name(api_domains[domain], id, &name) != CUPTI_SUCCESS || name == nullptr) {
        continue;
      }
      const std::string_view plain = model::plain_call_name(name);
      calls_[domain][id] = {dictionary.intern(plain), model::role_of_call(plain),
                            returns_status(name)};
    }
  }
}

void WatchList::enable(CUpti_SubscriberHandle subscriber,
                       const model::RecordOptions& options) const {
  for (const CUpti_CallbackDomain domain : api_domains) {
    for (CUpti_CallbackId id = 1; id < id_limit; ++id) {
      const WatchedCall& call = at(domain, id);
      if (call.role != model::CallRole::other) {
        cupti_->check(cupti_->enable_callback(1, subscriber, domain, id), "cuptiEnableCallback");
      } else if (options.all_calls && call.name != model::NameId::none) {
        cupti_->enable_callback(1, subscriber, domain, id);
      }
    }
  }
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop}) {
    cupti_->check(cupti_->enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id),
                  "cuptiEnableCallback");
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING}) {
    cupti_->check(cupti_->enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id),
                  "cuptiEnableCallback");
  }
}

}  // namespace warpsight::record
