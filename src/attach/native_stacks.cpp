#include "attach/native_stacks.hpp"

#include "base/fail.hpp"

#ifdef __x86_64__

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <sys/user.h>
#include <unistd.h>

#include <memory>

#include "attach/safe_point.hpp"
#include "attach/traced_thread.hpp"
#include "base/files.hpp"
#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "driver/shared_library.hpp"
#include "outside/mappings.hpp"
#include "symbols/debug_info.hpp"

namespace warpsight::attach {
namespace {

using Registers = std::map<unw_regnum_t, unw_word_t>;
using CallAddresses = std::vector<std::uint64_t>;

// libunwind passes its own state to these callbacks, so ours has to lie beside it.
thread_local int unwound_memory = -1;
thread_local const Registers* unwound_registers = nullptr;

int read_word(unw_addr_space_t, unw_word_t address, unw_word_t* word, int writes, void*) {
  return writes == 0 && pread(unwound_memory, word, sizeof *word, static_cast<off_t>(address)) ==
                            sizeof *word
             ? 0
             : -UNW_EINVAL;
}

int read_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* word, int writes, void*) {
  const auto known = unwound_registers->find(number);
  if (writes != 0 || known == unwound_registers->end()) return -UNW_EBADREG;
  *word = known->second;
  return 0;
}

// It is found at run time, since its static archives cannot go into a position-independent program.
struct Libunwind {
  /// Null where it is not installed.
  static const Libunwind* get() {
    // The second library counts on the first without naming it.
    static const Libunwind* found =
        dlopen("libunwind-x86_64.so.8", RTLD_NOW | RTLD_GLOBAL) != nullptr &&
                dlopen("libunwind-ptrace.so.0", RTLD_NOW | RTLD_GLOBAL) != nullptr
            ? new Libunwind
            : nullptr;
    return found;
  }

  driver::SharedLibrary core{"libunwind-x86_64.so.8"};
  driver::SharedLibrary remote{"libunwind-ptrace.so.0"};
  decltype(&unw_create_addr_space) create_space = core.required("_Ux86_64_create_addr_space");
  decltype(&unw_destroy_addr_space) destroy_space = core.required("_Ux86_64_destroy_addr_space");
  decltype(&unw_set_caching_policy) set_caching = core.required("_Ux86_64_set_caching_policy");
  decltype(&unw_init_remote) begin = core.required("_Ux86_64_init_remote");
  decltype(&unw_step) step = core.required("_Ux86_64_step");
  decltype(&unw_get_reg) get_register = core.required("_Ux86_64_get_reg");
  decltype(&_UPT_create) create_state = remote.required("_UPT_create");
  decltype(&_UPT_destroy) destroy_state = remote.required("_UPT_destroy");
  const void* accessors = remote.required("_UPT_accessors").address;
};

class RemoteUnwinder {
 public:
  RemoteUnwinder(const Libunwind& library, std::uint32_t pid)
      : library_(&library),
        state_(library.create_state(static_cast<pid_t>(pid)), library.destroy_state),
        space_(nullptr, library.destroy_space) {
    unw_accessors_t accessors = *static_cast<const unw_accessors_t*>(library.accessors);
    accessors.access_mem = read_word;
    accessors.access_reg = read_register;
    space_.reset(library.create_space(&accessors, 0));
    if (space_) library.set_caching(space_.get(), UNW_CACHE_GLOBAL);
  }

  CallAddresses walk(int memory, const Registers& registers) {
    constexpr std::size_t most_frames = 256;
    unwound_memory = memory;
    unwound_registers = &registers;
    CallAddresses calls;
    unw_cursor_t cursor;
    bool has_frame = space_ && state_ && library_->begin(&cursor, space_.get(), state_.get()) == 0;
    for (unw_word_t next = 0; has_frame && calls.size() < most_frames &&
                              library_->get_register(&cursor, UNW_REG_IP, &next) == 0 && next != 0;
         has_frame = library_->step(&cursor) > 0)
      calls.push_back(next - 1);
    unwound_registers = nullptr;
    return calls;
  }

 private:
  const Libunwind* library_;
  std::unique_ptr<void, void (*)(void*)> state_;
  std::unique_ptr<unw_addr_space, void (*)(unw_addr_space_t)> space_;
};

// Linux tells these two of a blocked thread. The walk ends at a frame that needs others.
Registers registers_in(const std::string& system_call) {
  const std::vector<std::string_view> words = split(trim(system_call), ' ');
  if (words.size() < 3) return {};
  const auto number = [](std::string_view word) {
    return parse_integer<std::uint64_t>(word.substr(2), 16).value_or(0);
  };
  return {{UNW_X86_64_RSP, number(words[words.size() - 2])},
          {UNW_X86_64_RIP, number(words.back())}};
}

CallAddresses calls_of(const std::filesystem::path& task, std::uint32_t id, int memory,
                       RemoteUnwinder& unwinder) {
  const Registers of_blocked = registers_in(read_small_file(task / "syscall"));
  if (!of_blocked.empty() && safety_of_thread(task, memory) >= Safety::unsafe)
    return unwinder.walk(memory, of_blocked);
  TracedThread thread(id);
  user_regs_struct r{};
  if (thread.problem() != 0 || !thread.stop(TracedThread::Clock::now() + std::chrono::seconds(1)) ||
      !thread.request(PTRACE_GETREGS, 0, &r))
    return unwinder.walk(memory, of_blocked);
  return unwinder.walk(memory, {{UNW_X86_64_RIP, r.rip},
                                {UNW_X86_64_RSP, r.rsp},
                                {UNW_X86_64_RBP, r.rbp},
                                {UNW_X86_64_RBX, r.rbx},
                                {UNW_X86_64_R12, r.r12},
                                {UNW_X86_64_R13, r.r13},
                                {UNW_X86_64_R14, r.r14},
                                {UNW_X86_64_R15, r.r15}});
}

/// Innermost first, since one address can be in several functions that were inlined.
std::map<std::uint64_t, std::vector<Place>> name_calls(std::uint32_t pid, int memory,
                                                       const std::set<std::uint64_t>& calls) {
  struct Binary {
    std::uint64_t bias = 0;
    capture::Addresses addresses;
  };
  std::map<std::string, Binary> binaries;
  for (const outside::Mapping& mapping : outside::file_mappings(pid)) {
    Binary& binary = binaries[mapping.path];
    Elf64_Ehdr header{};
    if (mapping.offset == 0 && binary.addresses.empty() &&
        pread(memory, &header, sizeof header, static_cast<off_t>(mapping.start)) == sizeof header)
      binary.bias = header.e_type == ET_DYN ? mapping.start : 0;
    for (auto call = calls.lower_bound(mapping.start); call != calls.end() && *call < mapping.end;
         ++call)
      binary.addresses[*call - binary.bias] = 0;
  }
  std::map<std::uint64_t, std::vector<Place>> named;
  for (const auto& [path, binary] : binaries) {
    if (binary.addresses.empty()) continue;
    auto places =
        symbols::look_up_apart({fmt::format("/proc/{}/root{}", pid, path)}, binary.addresses)
            .value_or(symbols::CodePlaces());
    for (const auto& [address, callee] : binary.addresses) {
      std::vector<symbols::CodePlace>& found = places[address];
      if (found.empty()) found.emplace_back();
      std::vector<Place>& frames = named[address + binary.bias];
      for (const auto& [function, file, line] : found) {
        frames.insert(frames.begin(),
                      {line > 0 ? file : path, line > 0 ? std::optional(line) : std::nullopt,
                       function.empty() ? fmt::format("{:#x}", address) : demangle(function)});
      }
    }
  }
  return named;
}

}  // namespace

bool can_read_native_stacks() { return Libunwind::get() != nullptr; }

std::vector<NativeStack> native_stacks_of(std::uint32_t pid) {
  const FileDescriptor memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) return {};
  if (!can_read_native_stacks())
    fail(ErrorKind::bad_input,
         "--native needs libunwind. Install the package libunwind8, or libunwind.");
  RemoteUnwinder unwinder(*Libunwind::get(), pid);
  std::vector<NativeStack> stacks;
  std::vector<CallAddresses> calls;
  std::set<std::uint64_t> all_calls;
  for (const auto& task : glob_paths(fmt::format("/proc/{}/task/*", pid))) {
    const std::uint32_t id = parse_integer<std::uint32_t>(task.filename().string()).value_or(0);
    stacks.push_back({id, std::string(trim(read_small_file(task / "comm")))});
    calls.push_back(calls_of(task, id, memory.get(), unwinder));
    all_calls.insert(calls.back().begin(), calls.back().end());
  }
  auto named = name_calls(pid, memory.get(), all_calls);
  for (std::size_t at = 0; at < stacks.size(); ++at) {
    for (const std::uint64_t call : calls[at])
      std::ranges::copy(named[call], std::back_inserter(stacks[at].frames));
  }
  std::erase_if(stacks, [](const NativeStack& stack) { return stack.frames.empty(); });
  return stacks;
}

}  // namespace warpsight::attach

#else

bool warpsight::attach::can_read_native_stacks() { return false; }

std::vector<warpsight::attach::NativeStack> warpsight::attach::native_stacks_of(std::uint32_t) {
  fail(ErrorKind::unavailable, "--native needs an x86-64 processor. Leave it out.");
}

#endif
