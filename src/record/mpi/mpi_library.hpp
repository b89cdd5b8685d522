// The program's MPI, found at run time. Its handles are passed as words, which serves both Open
// MPI's pointers and MPICH's integers.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace warpsight::record {

/// Where the program's calls of it go. Null if it has none, or if that is not certain.
void* find_mpi_symbol(const char* symbol);

/// Safe across threads.
class MpiLibrary {
 public:
  using Handle = std::uintptr_t;
  struct Communicator {
    /// The same in each of its ranks.
    std::string name;
    /// Their ranks in the whole job. Empty where that is not known.
    std::vector<int> ranks;
  };

  MpiLibrary();

  std::shared_ptr<const Communicator> communicator(Handle handle);
  /// MPI gives the handle of one that is freed to another.
  void forget_communicators();
  /// -1 where it is not known.
  [[nodiscard]] std::int64_t bytes_of(int count, Handle type) const;

 private:
  [[nodiscard]] Communicator describe(Handle handle) const;

  Handle world_ = 0;
  int (*type_size_)(Handle, int*) = nullptr;
  int (*is_between_groups_)(Handle, int*) = nullptr;
  int (*group_of_)(Handle, Handle*) = nullptr;
  int (*group_size_)(Handle, int*) = nullptr;
  int (*translate_)(Handle, int, const int*, Handle, int*) = nullptr;
  int (*free_group_)(Handle*) = nullptr;

  std::mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<const Communicator>> communicators_;
};

}  // namespace warpsight::record
