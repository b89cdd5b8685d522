#include "record/mpi/mpi_calls.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "record/mpi/mpi_library.hpp"

namespace warpsight::record {
namespace {

using MpiWord = MpiLibrary::Handle;
/// No such function has more parameters, or any but words. Those that it lacks are not looked at.
using MpiArguments = std::array<MpiWord, 12>;

struct MpiFunction {
  enum class Kind : std::uint8_t { blocks, posts, frees };
  std::string_view symbol;  // Without MPI_.
  std::string_view name;
  /// The places of its arguments, or -1. A count is given only where every rank must pass a valid
  /// type, which follows it.
  int communicator = -1;
  int count = -1;
  int peer = -1;
  Kind kind = Kind::blocks;
};

constexpr auto mpi_functions = std::to_array<MpiFunction>({
    {"Barrier", "barrier", 0},
    {"Bcast", "broadcast", 4, 1},
    {"Reduce", "reduce", 6, 2},
    {"Allreduce", "all_reduce", 5, 2},
    {"Gather", "gather", 7},
    {"Gatherv", "gather", 8},
    {"Scatter", "scatter", 7},
    {"Scatterv", "scatter", 8},
    {"Allgather", "all_gather", 6, 4},
    {"Allgatherv", "all_gather", 7},
    {"Alltoall", "all_to_all", 6, 4},
    {"Alltoallv", "all_to_all", 8},
    {"Alltoallw", "all_to_all", 8},
    {"Reduce_scatter", "reduce_scatter", 5},
    {"Reduce_scatter_block", "reduce_scatter", 5, 2},
    {"Scan", "scan", 5, 2},
    {"Exscan", "scan", 5, 2},
    {"Send", "send", 5, 1, 3},
    {"Ssend", "send", 5, 1, 3},
    {"Recv", "recv", 5, 1, 3},
    {"Probe", "recv", 2, -1, 0},
    {"Mprobe", "recv", 2, -1, 0},
    {"Sendrecv", "send_recv", 10, 1, 8},
    {"Sendrecv_replace", "send_recv", 7, 1, 5},
    {"Wait", "wait"},
    {"Waitall", "wait"},
    {"Waitany", "wait"},
    {"Waitsome", "wait"},
    {"Isend", "", 5, -1, 3, MpiFunction::Kind::posts},
    {"Irecv", "", 5, -1, 3, MpiFunction::Kind::posts},
    {"Comm_free", "", -1, -1, -1, MpiFunction::Kind::frees},
    {"Comm_disconnect", "", -1, -1, -1, MpiFunction::Kind::frees},
});

/// Each function's is followed by that of its twin in the profiling interface.
std::array<std::atomic<void*>, 2 * mpi_functions.size()> mpi_originals{};
std::atomic<Journal*> mpi_journal = nullptr;
std::atomic<MpiLibrary*> mpi_library = nullptr;

struct MpiThread {
  bool is_in_call = false;
  bool has_posted = false;
  /// That of all the sends and receives that it has posted since it last waited, if they have one.
  std::uint32_t posted_peer = model::no_id;
};
thread_local MpiThread mpi_thread;

std::optional<model::Collective> begin_mpi_call(const MpiFunction& function,
                                                const MpiArguments& words, Journal& journal) {
  const auto word = [&](int place) { return words.at(static_cast<std::size_t>(place)); };
  MpiLibrary& mpi = *mpi_library;
  model::Collective call{.on_host = true, .peer = mpi_thread.posted_peer, .thread = this_thread()};
  std::shared_ptr<const MpiLibrary::Communicator> communicator;
  if (function.communicator >= 0) {
    communicator = mpi.communicator(word(function.communicator));
    call.ranks = static_cast<std::uint32_t>(communicator->ranks.size());
    const auto peer =
        function.peer >= 0 ? static_cast<std::uint32_t>(word(function.peer)) : model::no_id;
    call.peer =
        peer < call.ranks ? static_cast<std::uint32_t>(communicator->ranks[peer]) : model::no_id;
  }
  if (function.kind == MpiFunction::Kind::posts) {
    const bool is_first = !std::exchange(mpi_thread.has_posted, true);
    mpi_thread.posted_peer =
        is_first || mpi_thread.posted_peer == call.peer ? call.peer : model::no_id;
    return std::nullopt;
  }
  if (!communicator) mpi_thread.has_posted = false;
  if (function.count >= 0 && call.ranks > 0)
    call.bytes = mpi.bytes_of(static_cast<int>(word(function.count)), word(function.count + 1));
  call.name = journal.dictionary().intern(function.name);
  call.communicator = journal.dictionary().intern(communicator ? communicator->name : "mpi");
  journal.locate_this_thread();
  call.start = now_ns();
  return journal.begin(call);
}

[[gnu::noinline]] int pass_mpi_call(std::size_t index, const MpiArguments& words) {
  using Word = MpiWord;
  using Function = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  const auto original = reinterpret_cast<Function>(mpi_originals.at(index).load());
  const MpiFunction& function = mpi_functions.at(index / 2);
  Journal* journal = mpi_journal;
  if (function.kind == MpiFunction::Kind::frees) {
    const int result = std::apply(original, words);
    if (journal != nullptr) mpi_library.load()->forget_communicators();
    return result;
  }
  if (journal == nullptr || mpi_thread.is_in_call) return std::apply(original, words);
  const auto guarded = [](const auto& action) {
    const int programs_errno = errno;
    try {
      action();
    } catch (const std::bad_alloc&) {  // It is ignored, and the call goes unrecorded.
    }
    errno = programs_errno;
  };
  // The program's handler of errors may throw.
  const std::unique_ptr<bool, void (*)(bool*)> inside(&mpi_thread.is_in_call,
                                                      [](bool* flag) { *flag = false; });
  *inside = true;
  std::optional<model::Collective> call;
  guarded([&] { call = begin_mpi_call(function, words, *journal); });
  const int result = std::apply(original, words);
  if (call) guarded([&] { journal->end(*call); });
  return result;
}

template <std::size_t Index>
int on_mpi_call(MpiWord a, MpiWord b, MpiWord c, MpiWord d, MpiWord e, MpiWord f, MpiWord g,
                MpiWord h, MpiWord i, MpiWord j, MpiWord k, MpiWord l) {
  return pass_mpi_call(Index, {a, b, c, d, e, f, g, h, i, j, k, l});
}

}  // namespace

void* mpi_replacement(std::string_view symbol) {
  constexpr auto hooks = []<std::size_t... Indices>(std::index_sequence<Indices...>) {
    return std::array{&on_mpi_call<Indices>...};
  }(std::make_index_sequence<2 * mpi_functions.size()>());
  const auto* function =
      std::ranges::find(mpi_functions, symbol.substr(symbol.find('_') + 1), &MpiFunction::symbol);
  void* original =
      function != mpi_functions.end() ? find_mpi_symbol(std::string(symbol).c_str()) : nullptr;
  if (original == nullptr) return nullptr;
  if (mpi_library == nullptr) mpi_library = new MpiLibrary;
  const auto index = static_cast<std::size_t>(2 * (function - mpi_functions.begin())) +
                     (symbol.starts_with('P') ? 1 : 0);
  mpi_originals.at(index) = original;
  return reinterpret_cast<void*>(hooks.at(index));
}

void record_mpi_calls_in(Journal* journal) { mpi_journal = journal; }

}  // namespace warpsight::record
