#include "record/loader/address_swap.hpp"

#include <algorithm>

#include "record/loader/loaded_image.hpp"

namespace warpsight::record {

AddressSwap::AddressSwap(const std::map<void*, void*>& stand_ins) {
  if (stand_ins.empty()) return;
  for_each_loaded([&](const dl_phdr_info& loaded) {
    const LoadedImage image(loaded);
    if (image.is_left_alone()) return true;
    for (const auto slot :
         image.words_between(stand_ins.begin()->first, stand_ins.rbegin()->first)) {
      const auto found = stand_ins.find(image.stored_at(slot));
      if (found != stand_ins.end() && image.store(slot, found->second))
        places_.push_back({slot, found->first, found->second});
    }
    return true;
  });
}

AddressSwap::~AddressSwap() {
  for_each_loaded([this](const dl_phdr_info& loaded) {
    const LoadedImage image(loaded);
    for (const Place& place : places_) {
      if (image.stored_at(place.slot) == place.stand_in)
        std::ignore = image.store(place.slot, place.function);
    }
    return true;
  });
}

bool AddressSwap::has_replaced(void* function) const {
  return std::ranges::count(places_, function, &Place::function) > 0;
}

}  // namespace warpsight::record
