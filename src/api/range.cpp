#include <nvtx3/nvToolsExt.h>

#include <cstdlib>

#include "model/settings.hpp"
#include "warpsight/recorder.hpp"

namespace warpsight {

// NVTX looks for a tool only at its first call, so none is made until there is a tool to find.
Range::Range(std::string_view name, std::initializer_list<Parameter> parameters)
    : pushed_(std::getenv(model::nvtx_injection_variable) != nullptr) {
  if (!pushed_) return;
  std::string text(name);
  for (const Parameter& parameter : parameters) text.append(" ").append(parameter.text);
  nvtxRangePushA(text.c_str());
}

Range::~Range() {
  if (pushed_) nvtxRangePop();
}

}  // namespace warpsight
