#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/report.hpp"

namespace warpsight::analysis {

/// A kernel's name as reports give it: demangled, and never empty.
std::string full_kernel_name(const model::Dictionary& dictionary, model::NameId name);

/// Counts and times for each distinct function.
class KernelTally {
 public:
  explicit KernelTally(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  void add(const model::Kernel& kernel);
  void add(const model::KernelTotal& total) { function_of(total.name).total.add(total); }
  /// Whether it is one of NCCL's.
  bool is_collective(model::NameId name) { return function_of(name).collective; }
  [[nodiscard]] std::vector<KernelRow> rows() const;

 private:
  struct Function {
    model::KernelTotal total;
    Distribution times;
    bool collective = false;
  };
  Function& function_of(model::NameId name);

  const model::Dictionary* dictionary_;
  std::map<std::string, Function> by_name_;
  std::vector<Function*> by_id_;
};

}  // namespace warpsight::analysis
