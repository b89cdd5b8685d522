#include "report/steps.hpp"

namespace warpsight {

std::string_view to_string(Cause cause) {
  switch (cause) {
    case Cause::compute:
      return "compute";
    case Cause::communication:
      return "communication";
    case Cause::copy:
      return "copy";
    case Cause::data_loading:
      return "data_loading";
    case Cause::synchronization:
      return "synchronization";
    case Cause::launch:
      return "launch";
    case Cause::allocation:
      return "allocation";
    case Cause::garbage_collection:
      return "garbage_collection";
    case Cause::compilation:
      return "compilation";
    case Cause::checkpoint:
      return "checkpoint";
    case Cause::host:
      return "host";
    case Cause::unknown:
      break;
  }
  return "unknown";
}

std::string_view to_string(StepSource source) {
  if (source == StepSource::optimizer) return "optimizer";
  return source == StepSource::range ? "range" : "launches";
}

}  // namespace warpsight
