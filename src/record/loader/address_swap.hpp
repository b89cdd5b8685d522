// Stands in for functions whose addresses the program has looked up and stored already, as the CUDA
// runtime does with the driver's. It finds them among the global variables of the loaded binaries.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace warpsight::record {

class AddressSwap {
 public:
  /// From a function to its stand-in, which must work for good, since its address may be copied.
  explicit AddressSwap(const std::map<void*, void*>& stand_ins);
  AddressSwap(const AddressSwap&) = delete;
  ~AddressSwap();

  [[nodiscard]] bool has_replaced(void* function) const;

 private:
  struct Place {
    std::uintptr_t slot = 0;
    void* function = nullptr;
    void* stand_in = nullptr;
  };
  std::vector<Place> places_;
};

}  // namespace warpsight::record
