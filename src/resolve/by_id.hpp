#pragma once

#include <deque>

#include "model/ids.hpp"

namespace warpsight::resolve {

/// A value for each id of a kind that counts up from 0. References stay valid as it grows.
template <class Id, class Value>
class ById {
 public:
  Value& operator[](Id id) {
    if (model::index_of(id) >= values_.size()) values_.resize(model::index_of(id) + 1);
    return values_[model::index_of(id)];
  }

  /// An untouched value, for an id that has none.
  const Value& operator[](Id id) const {
    static const Value untouched{};
    return model::index_of(id) < values_.size() ? values_[model::index_of(id)] : untouched;
  }

  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (std::size_t index = 0; index < values_.size(); ++index)
      visit(static_cast<Id>(index), values_[index]);
  }

 private:
  std::deque<Value> values_;
};

}  // namespace warpsight::resolve
