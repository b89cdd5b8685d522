#include "outside/access.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace warpsight::outside {

std::map<std::string, std::string> environment_of(std::uint32_t pid) {
  std::map<std::string, std::string> values;
  const std::string text = read_small_file(fmt::format("/proc/{}/environ", pid));
  for (const std::string_view entry : split(text, '\0')) {
    if (const std::size_t sign = entry.find('='); sign != std::string_view::npos)
      values.emplace(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return values;
}

std::string remedy_for_refusal(std::uint32_t pid) {
  struct stat status{};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &status) == 0 && status.st_uid != geteuid() &&
      geteuid() != 0)
    return "It is another user's, so run this as that user or with sudo.";
  const auto scope =
      parse_integer<int>(trim(read_small_file("/proc/sys/kernel/yama/ptrace_scope")));
  if (scope == 3) return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot.";
  if (scope > 0 && geteuid() != 0)
    return "Yama forbids it: use sudo, or have root run `sysctl kernel.yama.ptrace_scope=0`.";
  return "It takes the right to trace. Start a container with `docker run --cap-add SYS_PTRACE`, "
         "or add SYS_PTRACE to securityContext.capabilities in Kubernetes.";
}

}  // namespace warpsight::outside
