// How much of a busy thread's time is taken by interruptions, such as samples of its stack. Run it
// under `run` with and without --no-lines, and take the difference.
#include <chrono>
#include <cstdio>

__global__ void empty() {}

int main() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr int steps = 300;
  constexpr auto step_time = 10ms;
  Clock::duration lost{};
  for (int step = 0; step < steps; ++step) {
    empty<<<1, 1>>>();
    const auto end = Clock::now() + step_time;
    for (auto before = Clock::now(), now = before; now < end; before = now) {
      now = Clock::now();
      if (now - before > 1us) lost += now - before;
    }
  }
  std::printf("lost %.3f%%\n", 100.0 * lost / (steps * step_time));
}
