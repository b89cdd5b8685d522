#include "base/external_sorter.hpp"
#include "support.hpp"

namespace warpsight::test {

RC_GTEST_PROP(ExternalSorter, SortsWhateverItsMemory, (std::vector<int> items)) {
  const int copies = *rc::gen::element(1, 40);
  ExternalSorter<int> sorter(sizeof(int) * *rc::gen::element<std::size_t>(1, 7, 600, 1 << 20));
  std::vector<int> expected;
  for (int copy = 0; copy < copies; ++copy)
    expected.insert(expected.end(), items.begin(), items.end());
  for (const int item : expected) sorter.add(item);
  std::sort(expected.begin(), expected.end());
  std::vector<int> sorted;
  while (const int* item = sorter.next()) sorted.push_back(*item);
  RC_ASSERT(sorted == expected);
  RC_ASSERT(sorter.next() == nullptr);
}

}  // namespace warpsight::test
