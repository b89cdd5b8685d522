// Records the calls of MPI in which a rank waits for others, by standing in for the program's
// imports of them. Fortran's bindings call the functions of MPI's profiling interface, which are
// covered too.
#pragma once

#include <string_view>

#include "record/journal/journal.hpp"

namespace warpsight::record {

inline bool is_mpi_function(std::string_view symbol) {
  return symbol.starts_with("MPI_") || symbol.starts_with("PMPI_");
}
/// Null for a function that is left alone.
void* mpi_replacement(std::string_view symbol);
/// Null, as in a forked child, has the stand-ins only pass calls on.
void record_mpi_calls_in(Journal* journal);

}  // namespace warpsight::record
