#include "model/gap.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace warpsight::model {
namespace {

struct GapTraits {
  GapKind kind;
  std::string_view name;
  Hidden hides;
};

constexpr auto gap_traits = std::to_array<GapTraits>({
#define GAP(number, name, hides) {GapKind::name, #name, Hidden::hides},
#include "model/gap_kinds.inc"
#undef GAP
});

template <class Test>
const GapTraits& traits_where(const Test& test) {
  const auto* found = std::find_if(gap_traits.begin(), gap_traits.end(), test);
  return found != gap_traits.end() ? *found : gap_traits.front();
}

const GapTraits& traits_of(GapKind kind) {
  return traits_where([kind](const GapTraits& traits) { return traits.kind == kind; });
}

}  // namespace

std::string_view name_of(GapKind kind) { return traits_of(kind).name; }

GapKind gap_kind_numbered(std::int64_t number) {
  return traits_where([number](auto& one) { return static_cast<int>(one.kind) == number; }).kind;
}

GapKind gap_kind_named(std::string_view name) {
  return traits_where([name](const GapTraits& traits) { return traits.name == name; }).kind;
}

std::string detail_of(std::initializer_list<std::string_view> fields) {
  return join({fields.begin(), fields.end()}, "\t");
}

Hidden hidden_by(GapKind kind) { return traits_of(kind).hides; }

}  // namespace warpsight::model
