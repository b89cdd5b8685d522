// A process that uses CUDA, into which the recorder is loaded from outside.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>

#include "attach/remote_call.hpp"
#include "base/files.hpp"
#include "model/attachment.hpp"
#include "outside/mappings.hpp"

namespace warpsight::attach {

/// No thread of the process can run our code now. Its stacks can still be read.
class NoSafePoint : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// Those of a process and of all below it. Throws Error where there are none, with the reason.
std::vector<std::uint32_t> cuda_processes(std::uint32_t root);

class Target {
 public:
  explicit Target(std::uint32_t pid);

  [[nodiscard]] std::uint32_t pid() const { return pid_; }
  /// `own` is our recorder, and `seen` the path by which the process finds it or a copy. These two
  /// throw NoSafePoint, or Error with the remedy.
  void load_recorder(const std::filesystem::path& own, const std::string& seen);
  void start_recording(std::string_view settings);

  /// `left` once the process has ended.
  [[nodiscard]] model::AttachmentStatus::State state() const;
  [[nodiscard]] std::string refusal() const;

 private:
  /// Where that symbol is in the process, if `file` is the very binary that `mapping` shows.
  [[nodiscard]] std::optional<std::uint64_t> address_of(std::string_view symbol,
                                                        const outside::Mapping& mapping,
                                                        const std::filesystem::path& file) const;
  [[nodiscard]] std::string path_to(const outside::Mapping& mapping) const;
  [[nodiscard]] std::uint64_t find_restorer() const;
  [[nodiscard]] bool is_safe_code(std::uint64_t address) const;
  [[nodiscard]] std::string read(std::uint64_t address, std::size_t size) const;
  void call(std::uint64_t function, std::string_view text, std::uint64_t second_argument = 0);

  std::uint32_t pid_;
  FileDescriptor memory_;
  std::vector<outside::Mapping> mappings_;
  std::uint64_t restorer_ = 0;
  std::uint64_t entry_ = 0;
  std::uint64_t status_ = 0;
};

}  // namespace warpsight::attach
