#include "record/mpi/mpi_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "driver/shared_library.hpp"
#include "model/site.hpp"

namespace warpsight::record {
namespace {

constexpr MpiLibrary::Handle world_of_mpich = 0x44000000;

}  // namespace

// Python's mpi4py loads its MPI where other libraries do not see it.
void* find_mpi_symbol(const char* symbol) {
  if (void* global = dlsym(RTLD_DEFAULT, symbol)) return global;
  std::set<void*> found;
  for (const std::filesystem::path& library : driver::loaded_libraries()) {
    if (library.filename().string().starts_with("libmpi"))
      found.insert(driver::SharedLibrary(library).optional(symbol).address);
  }
  found.erase(nullptr);
  return found.size() == 1 ? *found.begin() : nullptr;
}

MpiLibrary::MpiLibrary() {
  const auto find = [](auto& function, const char* symbol) {
    function = driver::SharedLibrary::Symbol{find_mpi_symbol(symbol)};
    return function != nullptr;
  };
  if (!find(type_size_, "PMPI_Type_size") || !find(is_between_groups_, "PMPI_Comm_test_inter") ||
      !find(group_of_, "PMPI_Comm_group") || !find(group_size_, "PMPI_Group_size") ||
      !find(translate_, "PMPI_Group_translate_ranks") || !find(free_group_, "PMPI_Group_free"))
    return;
  // A library that translates between kinds of MPI has handles of its own.
  if (find_mpi_symbol("MPI_Abi_get_version") != nullptr &&
      find_mpi_symbol("MPIR_Dup_fn") == nullptr)
    return;
  world_ = reinterpret_cast<Handle>(find_mpi_symbol("ompi_mpi_comm_world"));
  if (world_ == 0 && find_mpi_symbol("MPIR_Dup_fn") != nullptr) world_ = world_of_mpich;
}

MpiLibrary::Communicator MpiLibrary::describe(Handle handle) const {
  int is_between_groups = 1;
  Handle own = 0;
  Handle all = 0;
  if (world_ == 0 || is_between_groups_(handle, &is_between_groups) != 0 ||
      is_between_groups != 0 || group_of_(handle, &own) != 0 || group_of_(world_, &all) != 0)
    return {"mpi, of unknown ranks"};
  int size = 0;
  int everyone = 0;
  group_size_(own, &size);
  group_size_(all, &everyone);
  std::vector<int> inner(static_cast<std::size_t>(size));
  std::iota(inner.begin(), inner.end(), 0);
  Communicator result{"mpi", inner};
  translate_(own, size, inner.data(), all, result.ranks.data());
  free_group_(&own);
  free_group_(&all);
  if (size == everyone) return result;
  std::uint64_t hash = 0;
  for (const int rank : result.ranks) hash = model::NodeHash::of(hash, rank + 1);
  result.name = fmt::format("mpi {:08x}", hash & 0xffffffffU);
  return result;
}

std::shared_ptr<const MpiLibrary::Communicator> MpiLibrary::communicator(Handle handle) {
  if (world_ == world_of_mpich) handle &= 0xffffffffU;
  std::unique_lock lock(mutex_);
  if (const auto known = communicators_.find(handle); known != communicators_.end())
    return known->second;
  lock.unlock();
  const auto made = std::make_shared<const Communicator>(describe(handle));
  lock.lock();
  return communicators_[handle] = made;
}

void MpiLibrary::forget_communicators() {
  const std::scoped_lock lock(mutex_);
  communicators_.clear();
}

std::int64_t MpiLibrary::bytes_of(int count, Handle type) const {
  int size = 0;
  if (count == 0) return 0;
  if (world_ == 0 || count < 0 || type_size_(type, &size) != 0 || size < 0) return -1;
  return std::int64_t{count} * size;
}

}  // namespace warpsight::record
