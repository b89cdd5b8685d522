#pragma once

#include <map>

#include "report/argument_choice.hpp"
#include "report/distribution.hpp"
#include "resolve/parameters.hpp"
#include "resolve/pass.hpp"

namespace warpsight::report {

struct GpuModel {
  std::optional<ComputeCapability> capability;
  std::uint32_t multiprocessors = 0;
};

/// One kernel's executions by the shape of their launch, and by their arguments.
class Variants {
 public:
  /// Of variants beyond each kernel's first, for all kernels together.
  static constexpr std::size_t max_in_all = 8192;
  static constexpr std::size_t max_per_kernel = 256;

  /// `times` are the kernel's own so far, which are also its first variant's until there is a
  /// second. `room` is what is left of `max_in_all`.
  void add(const resolve::Kernel& kernel, const model::Dictionary& dictionary,
           const Distribution& times, std::size_t& room);
  /// For executions of which only a total is left.
  void add(const model::KernelTotal& total, const Distribution& times);

  [[nodiscard]] KernelVariants result(const Distribution& times, const GpuModel& gpu) const;

 private:
  struct Key {
    LaunchShape shape;
    model::NameId layout{};
    std::vector<std::uint64_t> values;  // For each parameter: 0 unless it is used.
    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct Sum {
    model::KernelTotal total;
    Distribution times;
  };
  /// Triton gives kernels with different parameters one name.
  struct Signature {
    std::vector<resolve::Parameter> parameters;
    std::vector<bool> used;
  };

  Key key_of(const resolve::Kernel& kernel, const model::Dictionary& dictionary);
  Sum& sum_of(const Key& key, const Distribution& times);
  [[nodiscard]] std::vector<Configuration> configurations(model::NameId layout) const;
  void ignore(model::NameId layout, std::size_t argument);
  void ignore_counters(bool too_many);
  [[nodiscard]] Variant row(const Key& key, const Sum& sum, const Distribution& times,
                            const GpuModel& gpu) const;
  void explain(KernelVariants& result) const;

  std::map<Key, Sum> sums_;  // The rest are under an empty key.
  std::map<model::NameId, Signature> signatures_;
  /// Counters are looked for again only once this many more executions have found no room.
  std::uint64_t until_next_look_ = 0;
};

}  // namespace warpsight::report
