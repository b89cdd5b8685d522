// Functions that standby_hooks.py puts between PyTorch and what it calls, to time each call.
#include <array>
#include <chrono>
#include <cstdint>

namespace {

using Word = std::uint64_t;
// Every timed function takes at most five integers or pointers, so one type can pass them all on.
using Function = Word (*)(Word, Word, Word, Word, Word);

struct Timer {
  Function timing;
  Function target = nullptr;
  // Not atomic, since PyTorch's main thread waits while its autograd thread works.
  std::int64_t nanoseconds = 0;
};

template <std::size_t Index>
Word timed(Word first, Word second, Word third, Word fourth, Word fifth);

std::array<Timer, 4> timers{{{timed<0>}, {timed<1>}, {timed<2>}, {timed<3>}}};

template <std::size_t Index>
Word timed(Word first, Word second, Word third, Word fourth, Word fifth) {
  const auto start = std::chrono::steady_clock::now();
  const Word result = timers[Index].target(first, second, third, fourth, fifth);
  timers[Index].nanoseconds += (std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* call_timer(std::size_t index) {
  return &timers.at(index);
}
