#include "attach/target.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "capture/process_state.hpp"
#include "model/settings.hpp"
#include "outside/access.hpp"
#include "outside/python_process.hpp"

namespace warpsight::attach {
namespace {

using outside::Mapping;

constexpr std::chrono::milliseconds patience_for_call{2000};

const Mapping* find_binary(const std::vector<Mapping>& mappings, std::string_view start_of_name) {
  const auto found = std::ranges::find_if(mappings, [&](const Mapping& one) {
    return one.offset == 0 && one.file_name().starts_with(start_of_name);
  });
  return found != mappings.end() ? &*found : nullptr;
}

// Before 2.34, the file's name has the version, and dlopen is in a library of its own.
bool is_c_library(const Mapping& mapping) {
  return std::ranges::any_of(
      std::array{"libc.so", "libc-2", "libdl.so", "libdl-2"},
      [&](const char* name) { return mapping.file_name().starts_with(name); });
}

// The driver starts threads of its own, which a forked child lacks.
bool has_drivers_threads(std::uint32_t pid) {
  return std::ranges::any_of(glob_paths(fmt::format("/proc/{}/task/*/comm", pid)), [](auto& path) {
    const std::string name = read_small_file(path);
    return name.starts_with("cuda-EvtHandlr") || name.starts_with("cuda0");
  });
}

[[noreturn]] void fail_as_forbidden(std::uint32_t pid) {
  const std::string status = read_small_file(fmt::format("/proc/{}/status", pid));
  if (status.find("TracerPid:\t") < status.size() && status.find("TracerPid:\t0") > status.size())
    fail(ErrorKind::bad_input, "A debugger traces process {}. Detach that first.", pid);
  fail(ErrorKind::bad_input, "Process {} may not be traced. {}", pid,
       outside::remedy_for_refusal(pid));
}

[[noreturn]] void fail_as_gone(std::uint32_t pid) {
  fail(ErrorKind::bad_input, "Process {} has ended.", pid);
}

FileDescriptor open_memory(std::uint32_t pid) {
  return FileDescriptor(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

std::vector<std::uint32_t> cuda_processes(std::uint32_t root) {
  if (capture::state_of_process(root) == capture::ProcessState::gone)
    fail(ErrorKind::bad_input, "There is no process {}. `warpsight top` lists those on a GPU.",
         root);
  std::vector<std::uint32_t> started;
  std::vector<std::uint32_t> loaded;
  std::optional<std::uint32_t> unreadable;
  for (const outside::Relative process : outside::process_tree(root)) {
    if (std::cmp_equal(process.pid, getpid())) continue;
    if (has_drivers_threads(process.pid)) started.push_back(process.pid);
    if (find_binary(outside::file_mappings(process.pid), "libcuda.so") != nullptr) {
      loaded.push_back(process.pid);
    } else if (!unreadable && !open_memory(process.pid) && errno == EACCES) {
      unreadable = process.pid;
    }
  }
  if (!started.empty()) return started;
  if (!loaded.empty()) return loaded;
  if (unreadable) fail_as_forbidden(*unreadable);
  fail(ErrorKind::bad_input,
       "Neither process {} nor any below it has started CUDA. `warpsight stacks {}` shows where it "
       "is.",
       root, root);
}

Target::Target(std::uint32_t pid)
    : pid_(pid), memory_(open_memory(pid)), mappings_(outside::file_mappings(pid)) {}

std::string Target::read(std::uint64_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(memory_.get(), bytes.data(), size, static_cast<off_t>(address));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::string Target::path_to(const Mapping& mapping) const {
  return fmt::format("/proc/{}/root{}", pid_, mapping.path);
}

std::optional<std::uint64_t> Target::address_of(std::string_view symbol, const Mapping& mapping,
                                                const std::filesystem::path& file) const try {
  // The headers and the build's id. A package manager may have replaced the file since.
  constexpr std::size_t telling_bytes = 1024;
  binary::FileStorage storage(file, [](std::size_t) {});
  const binary::Bytes bytes(storage);
  if (bytes.read_up_to(0, telling_bytes) != read(mapping.start, telling_bytes)) return std::nullopt;
  const binary::Elf elf(bytes);
  const auto symbols =
      outside::exported_symbols(elf, symbol, [&](std::string_view name) { return name == symbol; });
  if (symbols.empty()) return std::nullopt;
  return mapping.start + symbols.begin()->second.st_value;
} catch (const std::exception&) {
  return std::nullopt;
}

std::uint64_t Target::find_restorer() const {
  // mov $15, %rax; syscall
  constexpr std::string_view instructions("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);
  for (const Mapping& mapping : mappings_) {
    if (!is_c_library(mapping) || !mapping.is_code) continue;
    const std::size_t at = read(mapping.start, mapping.end - mapping.start).find(instructions);
    if (at != std::string::npos) return mapping.start + at;
  }
  fail(ErrorKind::unavailable,
       "Process {} does not use glibc. Start it with warpsight run instead.", pid_);
}

// Locks that dlopen takes are held only within the C library, the loader and an allocator.
bool Target::is_safe_code(std::uint64_t address) const try {
  const auto mapping = std::ranges::find_if(
      mappings_, [&](const Mapping& one) { return one.start <= address && address < one.end; });
  if (mapping == mappings_.end() || mapping->file_name().starts_with("ld-") ||
      mapping->file_name().starts_with("libpthread"))
    return false;
  binary::FileStorage storage(path_to(*mapping), [](std::size_t) {});
  const binary::Bytes bytes(storage);
  return outside::exported_symbols(binary::Elf(bytes), "malloc",
                                   [](std::string_view name) { return name == "malloc"; })
      .empty();
} catch (const std::exception&) {
  return false;
}

void Target::call(std::uint64_t function, std::string_view text, std::uint64_t second_argument) {
  if (capture::state_of_process(pid_) == capture::ProcessState::stopped)
    throw NoSafePoint(fmt::format("Process {} is stopped.", pid_));
  if (restorer_ == 0) restorer_ = find_restorer();
  const RemoteCall remote{function, text, second_argument, restorer_,
                          [this](std::uint64_t address) { return is_safe_code(address); }};
  switch (call_in_process(pid_, remote, patience_for_call)) {
    case CallOutcome::returned:
      return;
    case CallOutcome::no_safe_point:
      throw NoSafePoint(fmt::format("No thread of process {} came to a safe point.", pid_));
    case CallOutcome::timed_out:
      throw NoSafePoint(fmt::format("Process {} could not load the recorder in time.", pid_));
    case CallOutcome::forbidden:
      fail_as_forbidden(pid_);
    case CallOutcome::gone:
      fail_as_gone(pid_);
  }
}

void Target::load_recorder(const std::filesystem::path& own, const std::string& seen) {
  if (capture::state_of_process(pid_) == capture::ProcessState::gone) fail_as_gone(pid_);
  if (!memory_) fail_as_forbidden(pid_);
  std::optional<std::uint64_t> loader;
  for (const Mapping& mapping : mappings_) {
    if (!loader && mapping.offset == 0 && is_c_library(mapping))
      loader = address_of("dlopen", mapping, path_to(mapping));
  }
  // It waits for a load that an earlier `attach` began and did not see the end of.
  const Mapping* recorder = find_binary(mappings_, model::recorder_file_name);
  const std::string path =
      recorder != nullptr ? recorder->path.substr(0, recorder->path.rfind(" (deleted)")) : seen;
  if (!loader) {
    fail(
        ErrorKind::unavailable,
        "The C library of process {} is not glibc, or was replaced after it started. Start the job "
        "again, or with warpsight run.",
        pid_);
  }
  call(*loader, path, RTLD_NOW | (recorder != nullptr ? RTLD_NOLOAD : 0));
  mappings_ = outside::file_mappings(pid_);
  recorder = find_binary(mappings_, model::recorder_file_name);
  if (recorder == nullptr) {
    fail(
        ErrorKind::unavailable,
        "Process {} could not load {}. Check that it may read that file, and that its C library is "
        "no older than ours.",
        pid_, seen);
  }
  entry_ = address_of(model::attach_function, *recorder, own).value_or(0);
  status_ = address_of(model::attachment_status_symbol, *recorder, own).value_or(0);
  if (entry_ == 0 || status_ == 0) {
    fail(ErrorKind::unavailable,
         "Process {} has the recorder of another Warpsight, {}. Attach with that one.", pid_,
         recorder->path);
  }
}

void Target::start_recording(std::string_view settings) { call(entry_, settings); }

model::AttachmentStatus::State Target::state() const {
  auto state = model::AttachmentStatus::State::left;
  const std::string bytes = read(status_, sizeof state);
  std::memcpy(&state, bytes.data(), bytes.size());
  return state;
}

std::string Target::refusal() const {
  const std::string text = read(status_ + offsetof(model::AttachmentStatus, reason),
                                sizeof model::AttachmentStatus::reason);
  return text.substr(0, text.find('\0'));
}

}  // namespace warpsight::attach
