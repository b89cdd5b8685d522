#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpsight {

std::string format_duration(std::int64_t nanoseconds);  // 1.25 ms
std::string format_bytes(std::uint64_t bytes);          // 3.50 GiB
std::string format_rate(double bytes_per_second);       // 24.1 GB/s
std::string format_count(std::uint64_t count);          // 1,024

/// `format_duration` for a sum of times, which is unsigned.
inline std::string format_time(std::uint64_t nanoseconds) {
  return format_duration(static_cast<std::int64_t>(nanoseconds));
}

/// "1 kernel" or "2 kernels". `plural` defaults to the singular and an s.
std::string count_of(std::uint64_t count, std::string_view singular, std::string_view plural = {});

/// Takes `4096`, `500M`, `20G` or `1.5TiB`, in powers of 1024. Throws Error, which names `option`.
std::uint64_t parse_bytes(std::string_view text, std::string_view option);

/// Takes `500ms`, `30s`, `10m`, `1.5h` or `2d`. Throws Error, which names `option`.
std::chrono::nanoseconds parse_duration(std::string_view text, std::string_view option,
                                        bool zero_allowed = false);

}  // namespace warpsight
