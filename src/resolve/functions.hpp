#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/kernel_names.hpp"
#include "model/dictionary.hpp"
#include "resolve/collectives.hpp"

namespace warpsight::resolve {

/// Counts from 0.
enum class FunctionId : std::uint32_t {};

/// What kernels of one name are, whether a source spells that mangled or not.
struct Function {
  FunctionId id{};
  std::string name;
  bool collective = false;
};

/// A kernel's name as reports give it: demangled, and never empty.
inline std::string full_kernel_name(const model::Dictionary& dictionary, model::NameId name) {
  return name == model::NameId::none ? "(unnamed)" : demangle(dictionary.text(name));
}

class Functions {
 public:
  explicit Functions(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// The result lives as long as this does.
  const Function& named(model::NameId name) {
    const std::size_t index = model::index_of(name);
    if (index >= by_name_id_.size()) by_name_id_.resize(index + 1);
    if (by_name_id_[index] == nullptr) by_name_id_[index] = &look_up(name);
    return *by_name_id_[index];
  }

 private:
  const Function& look_up(model::NameId name) {
    const std::string full = full_kernel_name(*dictionary_, name);
    const Function function{static_cast<FunctionId>(by_name_.size()), full, is_collective(full)};
    return by_name_.try_emplace(full, function).first->second;
  }

  const model::Dictionary* dictionary_;
  std::map<std::string, Function> by_name_;
  std::vector<const Function*> by_name_id_;
};

}  // namespace warpsight::resolve
