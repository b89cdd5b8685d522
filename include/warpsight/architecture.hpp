// Compute capabilities, families and the CUDA toolkits that support them. It needs no GPU and
// nothing to link. Bad input throws Error or, in a constant expression, fails to compile.
#pragma once

#include <array>
#include <compare>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "warpsight/error.hpp"

namespace warpsight {
namespace detail {

[[noreturn]] inline void refuse(std::string_view subject, std::string_view problem) {
  throw Error(ErrorKind::bad_input, "'" + std::string(subject) + "' " + std::string(problem));
}

constexpr std::optional<int> small_number(std::string_view digits) {
  if (digits.empty() || digits.size() > 4) return std::nullopt;
  int value = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return std::nullopt;
    value = 10 * value + (digit - '0');
  }
  return value;
}

}  // namespace detail

/// A toolkit's or driver's CUDA version. Updates such as 12.9.1 count as their release, 12.9.
struct CudaVersion {
  int major = 0;
  int minor = 0;

  /// Takes `13`, `12.9` or `12.9.1`.
  static constexpr CudaVersion from_str(std::string_view text) {
    std::array<int, 3> parts{};
    std::string_view rest = text;
    for (int& part : parts) {
      const std::size_t dot = rest.find('.');
      const auto number = detail::small_number(rest.substr(0, dot));
      if (!number) break;
      part = *number;
      if (dot == std::string_view::npos && parts[0] > 0 && parts[0] < 100)
        return {parts[0], parts[1]};
      rest = dot == std::string_view::npos ? "" : rest.substr(dot + 1);
    }
    detail::refuse(text, "is not a CUDA version. Write it as 12.8 or 12.8.1.");
  }

  constexpr bool operator==(const CudaVersion&) const = default;
  constexpr auto operator<=>(const CudaVersion&) const = default;
};

struct ComputeCapability {
  int major = 0;
  int minor = 0;

  /// 86 for 8.6.
  [[nodiscard]] constexpr int as_int() const { return 10 * major + minor; }
  static constexpr ComputeCapability from_int(int value) { return {value / 10, value % 10}; }

  /// Whether that toolkit can compile for it. Throws for a capability that is not in CUDA_SUPPORT.
  [[nodiscard]] constexpr bool supported(CudaVersion toolkit) const;
  [[nodiscard]] constexpr bool supported(std::string_view toolkit) const {
    return supported(CudaVersion::from_str(toolkit));
  }

  constexpr bool operator==(const ComputeCapability&) const = default;
  constexpr auto operator<=>(const ComputeCapability&) const = default;
};

/// What code is compiled for: sm_90, sm_90a or sm_100f.
struct CudaTarget {
  enum class Variant : char {
    plain = 0,
    specific = 'a',  ///< Runs on this capability alone.
    family = 'f',    ///< Runs on later members of its family too.
  };
  ComputeCapability compute_capability;
  Variant variant = Variant::plain;

  [[nodiscard]] std::string as_sm() const { return "sm_" + number(); }
  [[nodiscard]] std::string as_compute() const { return "compute_" + number(); }
  /// `90a`.
  [[nodiscard]] std::string number() const {
    return std::to_string(compute_capability.as_int()) +
           std::string(variant == Variant::plain ? 0 : 1, static_cast<char>(variant));
  }

  constexpr bool operator==(const CudaTarget&) const = default;
  constexpr auto operator<=>(const CudaTarget&) const = default;
};

struct ToolkitSupport {
  CudaTarget target;
  CudaVersion first;
  /// Empty while the newest toolkit still has it.
  std::optional<CudaVersion> last;

  [[nodiscard]] constexpr bool includes(CudaVersion toolkit) const {
    return first <= toolkit && (!last || toolkit <= *last);
  }
};

/// Every target from Maxwell on, as of CUDA 13.5.
inline constexpr auto CUDA_SUPPORT = [] {
  constexpr auto a = CudaTarget::Variant::specific;
  constexpr auto f = CudaTarget::Variant::family;
  constexpr CudaVersion last_12{12, 9};
  // clang-format off
  return std::to_array<ToolkitSupport>({
      {{{5, 0}}, {6, 0}, last_12}, {{{5, 2}}, {6, 5}, last_12}, {{{5, 3}}, {7, 0}, last_12},
      {{{6, 0}}, {8, 0}, last_12}, {{{6, 1}}, {8, 0}, last_12}, {{{6, 2}}, {8, 0}, last_12},
      {{{7, 0}}, {9, 0}, last_12}, {{{7, 2}}, {9, 1}, last_12},
      {{{7, 5}}, {10, 0}, {}},
      {{{8, 0}}, {11, 0}, {}}, {{{8, 6}}, {11, 1}, {}}, {{{8, 7}}, {11, 4}, {}}, {{{8, 8}}, {13, 0}, {}},
      {{{8, 9}}, {11, 8}, {}},
      {{{9, 0}}, {11, 8}, {}}, {{{9, 0}, a}, {12, 0}, {}},
      {{{10, 0}}, {12, 8}, {}}, {{{10, 0}, a}, {12, 8}, {}}, {{{10, 0}, f}, {12, 9}, {}},
      {{{10, 1}}, {12, 8}, last_12}, {{{10, 1}, a}, {12, 8}, last_12}, {{{10, 1}, f}, {12, 9}, last_12},
      {{{10, 3}}, {12, 9}, {}}, {{{10, 3}, a}, {12, 9}, {}}, {{{10, 3}, f}, {12, 9}, {}},
      {{{10, 7}}, {13, 4}, {}}, {{{10, 7}, a}, {13, 4}, {}}, {{{10, 7}, f}, {13, 4}, {}},
      {{{11, 0}}, {13, 0}, {}}, {{{11, 0}, a}, {13, 0}, {}}, {{{11, 0}, f}, {13, 0}, {}},
      {{{12, 0}}, {12, 8}, {}}, {{{12, 0}, a}, {12, 8}, {}}, {{{12, 0}, f}, {12, 9}, {}},
      {{{12, 1}}, {12, 9}, {}}, {{{12, 1}, a}, {12, 9}, {}}, {{{12, 1}, f}, {12, 9}, {}},
  });
  // clang-format on
}();

/// The row of CUDA_SUPPORT. Throws for a target that has none.
constexpr ToolkitSupport toolkit_support(CudaTarget target) {
  for (const ToolkitSupport& row : CUDA_SUPPORT) {
    if (row.target == target) return row;
  }
  detail::refuse(target.as_sm(),
                 "is not a CUDA target from Maxwell (sm_50) on. `warpsight arch` lists them.");
}

constexpr bool ComputeCapability::supported(CudaVersion toolkit) const {
  return toolkit_support({*this}).includes(toolkit);
}

class NVIDIAFamily {
 public:
  enum Value { MAXWELL, PASCAL, VOLTA, TURING, AMPERE, ADA, HOPPER, BLACKWELL, RUBIN };

  constexpr NVIDIAFamily(Value value) : value_(value) {}
  constexpr operator Value() const { return value_; }

  static constexpr NVIDIAFamily from_compute_capability(ComputeCapability capability) {
    const int number = toolkit_support({capability}).target.compute_capability.as_int();
    if (number < 60) return MAXWELL;
    if (number < 70) return PASCAL;
    if (number < 75) return VOLTA;
    if (number < 80) return TURING;
    if (number < 89) return AMPERE;
    if (number < 90) return ADA;
    if (number < 100) return HOPPER;
    return number == 107 ? RUBIN : BLACKWELL;
  }
  static constexpr NVIDIAFamily from_compute_capability(int capability) {
    return from_compute_capability(ComputeCapability::from_int(capability));
  }

  /// `AMPERE`.
  [[nodiscard]] constexpr std::string_view name() const {
    return std::array{"MAXWELL", "PASCAL", "VOLTA",     "TURING", "AMPERE",
                      "ADA",     "HOPPER", "BLACKWELL", "RUBIN"}[value_];
  }

 private:
  Value value_;
};

struct NVIDIAArch {
  NVIDIAFamily family;
  ComputeCapability compute_capability;

  static constexpr NVIDIAArch from_compute_capability(ComputeCapability capability) {
    return {NVIDIAFamily::from_compute_capability(capability), capability};
  }
  static constexpr NVIDIAArch from_compute_capability(int capability) {
    return from_compute_capability(ComputeCapability::from_int(capability));
  }
  /// Takes `86` or `8.6`.
  static constexpr NVIDIAArch from_compute_capability(std::string_view text) {
    const bool dotted = text.size() > 2 && text[text.size() - 2] == '.';
    const auto first = detail::small_number(text.substr(0, text.size() - (dotted ? 2 : 0)));
    const auto minor = dotted ? detail::small_number(text.substr(text.size() - 1)) : 0;
    if (!first || !minor)
      detail::refuse(text, "is not a compute capability. Write it as 86 or 8.6.");
    return from_compute_capability(dotted ? 10 * *first + *minor : *first);
  }

  /// Takes what `to_string` gives, such as `AMPERE86`, in any letter case.
  static constexpr NVIDIAArch from_str(std::string_view text) {
    const std::size_t digits = text.find_first_of("0123456789");
    if (digits == 0 || digits == std::string_view::npos) {
      detail::refuse(text, "is not an architecture. Write a family and a number, as in AMPERE86.");
    }
    const NVIDIAArch arch = from_compute_capability(text.substr(digits));
    const std::string_view family = arch.family.name();
    bool same = family.size() == digits;
    for (std::size_t at = 0; same && at < digits; ++at) same = (text[at] & ~0x20) == family[at];
    if (!same) arch.refuse_family(text);
    return arch;
  }

  [[nodiscard]] std::string as_sm() const { return CudaTarget{compute_capability}.as_sm(); }
  [[nodiscard]] std::string as_compute() const {
    return CudaTarget{compute_capability}.as_compute();
  }

  friend constexpr bool operator==(const NVIDIAArch& a, const NVIDIAArch& b) {
    return a.family == b.family && a.compute_capability == b.compute_capability;
  }
  friend std::string to_string(const NVIDIAArch& arch) {
    return std::string(arch.family.name()) + std::to_string(arch.compute_capability.as_int());
  }
  friend std::ostream& operator<<(std::ostream& out, const NVIDIAArch& arch) {
    return out << to_string(arch);
  }

 private:
  [[noreturn]] void refuse_family(std::string_view text) const {
    detail::refuse(text,
                   "names the wrong family for " + as_sm() + ". Write " + to_string(*this) + ".");
  }
};

/// `12.8`.
inline std::string to_string(CudaVersion version) {
  return std::to_string(version.major) + "." + std::to_string(version.minor);
}

/// `8.6`.
inline std::string to_string(ComputeCapability capability) {
  return std::to_string(capability.major) + "." + std::to_string(capability.minor);
}

inline std::ostream& operator<<(std::ostream& out, CudaVersion version) {
  return out << to_string(version);
}
inline std::ostream& operator<<(std::ostream& out, ComputeCapability capability) {
  return out << to_string(capability);
}
inline std::ostream& operator<<(std::ostream& out, NVIDIAFamily family) {
  return out << family.name();
}

}  // namespace warpsight

template <>
struct std::hash<warpsight::ComputeCapability> {
  std::size_t operator()(warpsight::ComputeCapability capability) const noexcept {
    return std::hash<int>()(capability.as_int());
  }
};
