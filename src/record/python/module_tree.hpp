// Finds the name that `named_modules()` has for one of PyTorch's modules.
//
// A module does not know its name: its parent has it, as a key of `_modules`. So a model is walked
// once from the top, to learn each module's parent and its position there. Nothing else is kept. A
// name is read afresh along those links, which also proves that they still hold.
#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "cpython/objects.hpp"

namespace warpsight::cpython {

class ModuleTree {
 public:
  static constexpr std::size_t most_modules = 128 << 10;

  struct Calls {
    /// The modules that are being called, outermost first. There is at least one.
    std::span<const Address> modules;
    /// The first variable of each frame around them, outermost first. One may be the model, as in
    /// `model.generate()`, which is no call of a module.
    std::span<const Address> outer_variables;
    /// They are of a thread that runs on, so the first of `modules` may be no module.
    bool may_be_torn = false;
  };

  /// As model/module_path.hpp has it. A module that its model does not list counts as its caller.
  std::string path_of(const ObjectReader& reader, const Calls& calls);
  /// Makes it look again at what it has searched in vain.
  void forget_searches() { searched_.clear(); }

  /// Whether an object has had the attributes of a module, which proves how they are read.
  [[nodiscard]] bool has_read_a_module() const { return children_key_ != 0; }
  [[nodiscard]] bool is_full() const { return is_full_; }
  /// Whether a model has turned out to be part of another, since this was last asked.
  bool take_renaming() { return std::exchange(has_renamed_, false); }

 private:
  struct Link {
    /// 0 for a model.
    Address parent = 0;
    /// In the parent's `_modules`. For a model, a hash of its children's names and classes.
    std::uint64_t position = 0;
  };

  /// A module's `_modules`, and 0 for any other object.
  Address children_of(const ObjectReader& reader, Address object);
  /// Itself first and its model last, each with its key. Empty if a link is missing or broken.
  std::vector<ObjectReader::Item> ancestry_of(const ObjectReader& reader, Address module);
  void add_model(const ObjectReader& reader, Address model);
  void add_children(const ObjectReader& reader, Address top);
  std::string path_along(const ObjectReader& reader, std::span<const ObjectReader::Item> ancestry);
  bool is_new_search(std::uint64_t key);

  std::unordered_map<Address, Link> links_;
  std::set<std::uint64_t> searched_;
  /// For each class of model, the different sets of children that it was seen with.
  std::map<std::string, std::vector<std::uint64_t>> forms_;
  /// The str "_modules", and its position among the attributes of the latest module.
  Address children_key_ = 0;
  std::size_t children_position_ = 0;
  bool is_full_ = false;
  bool has_renamed_ = false;
};

}  // namespace warpsight::cpython
