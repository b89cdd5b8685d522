// A signal does not say who else it was sent to. The witness is an idle process beside the program
// that nobody has a reason to signal alone, so a signal that it gets too went to the whole group,
// or to every process of the job, and the program has it already.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpsight::launch {

struct SentSignal {
  int number = 0;
  pid_t sender = 0;
  bool operator==(const SentSignal&) const = default;
};

class Witness {
 public:
  /// `command` is the program's. A witness that cannot start, or is killed, sees nothing.
  explicit Witness(const std::vector<std::string>& command);
  Witness(const Witness&) = delete;
  ~Witness();

  /// Readable when it has seen a signal.
  [[nodiscard]] int descriptor() const { return line_.get(); }
  /// The signals that it got since it was last asked, up to this moment.
  std::vector<SentSignal> ask();
  /// From now on it sees only what is sent to every process.
  void leave_group() const;

 private:
  pid_t pid_ = -1;
  FileDescriptor line_;
};

}  // namespace warpsight::launch
