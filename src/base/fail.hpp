#pragma once

#include <fmt/format.h>

#include <string>
#include <system_error>
#include <utility>

#include "warpsight/error.hpp"

namespace warpsight {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

inline std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace warpsight
