// Launches amid malloc, dlopen, fork and system calls, until its input ends. It checks all the
// while that its registers, errno, signals and waits are as it left them.
#include <cuda.h>
#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

extern "C" int fake_set_device(int device);

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::printf("changed: %s\n", what);
  std::ignore = std::fflush(stdout);
  _exit(1);
}

[[gnu::noinline]] double compute() {
  static const volatile double step = 1.0 / 3;
  double sum = 0;
  double squares = 0;
  for (int round = 0; round < 400'000; ++round) {
    sum += step;
    squares += sum * step;
  }
  return squares;
}

void check_own_state() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  expect(sigismember(&blocked, SIGUSR1) == 1 && sigismember(&blocked, SIGUSR2) == 0, "signals");
  expect(std::fegetround() == FE_UPWARD, "rounding");
  stack_t alternate;
  sigaltstack(nullptr, &alternate);
  expect(alternate.ss_size == 1 << 16, "alternate stack");
}

void set_own_state(std::vector<char>& stack) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  std::fesetround(FE_UPWARD);
  stack.resize(1 << 16);
  const stack_t alternate{stack.data(), 0, stack.size()};
  sigaltstack(&alternate, nullptr);
}

void wait_in_poll() {
  std::vector<char> stack;
  set_own_state(stack);
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    expect(poll(nullptr, 0, 50) == 0, "poll");
    expect(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(50), "sleep");
    check_own_state();
  }
}

void wait_in_epoll() {
  const int set = epoll_create1(0);
  for (epoll_event event{};;) expect(epoll_wait(set, &event, 1, 10'000) == 0, "epoll_wait");
}

}  // namespace

int main(int, char** arguments) {
  std::vector<char> stack;
  set_own_state(stack);
  cuInit(0);
  fake_set_device(0);
  // A real driver has a thread of this name, which a forked child lacks.
  std::thread driver =
      std::string(arguments[1]) == "alone" ? std::thread(pause) : std::thread(wait_in_poll);
  pthread_setname_np(driver.native_handle(), "cuda-EvtHandlr");
  driver.detach();
  if (std::string(arguments[1]) != "alone") std::thread(wait_in_epoll).detach();
  const double expected = compute();
  std::printf("%d\n", getpid());
  std::ignore = std::fflush(stdout);
  for (pollfd input{0, POLLIN}; poll(&input, 1, 0) == 0;) {
    errno = EDOM;
    expect(compute() == expected, "registers");
    expect(errno == EDOM, "errno");
    std::vector<std::string> blocks(2000, std::string(200, 'x'));
    void* library = dlopen("libz.so.1", RTLD_NOW);
    expect(library != nullptr && dlclose(library) == 0, "dlopen");
    const pid_t child = fork();
    if (child == 0) _exit(dlopen("libz.so.1", RTLD_NOW) != nullptr ? 7 : 1);
    int status = 0;
    expect(waitpid(child, &status, 0) == child && status == 7 << 8, "fork");
    expect(cuCtxSynchronize() == CUDA_SUCCESS, "CUDA");
    check_own_state();
  }
  std::puts("nothing changed");
}
