#pragma once

#include <optional>
#include <span>

#include "binary/code.hpp"
#include "warpsight/check.hpp"

namespace warpsight::binary {

struct Machine {
  ComputeCapability gpu;
  std::optional<CudaVersion> driver;
};

/// Whether its failing to run there would count against its file.
bool is_missed(const Container& container, const Machine& machine);

/// The distinct targets of its images of one kind, in order.
std::vector<CudaTarget> targets_of(const Code& code, Image::Kind kind);

TargetVerdict judge_file(const Code& code, const Machine& machine);

struct JudgedFile {
  std::string path;
  Verdict verdict{};
  std::uint64_t code_bytes = 0;
  std::uint64_t file_bytes = 0;
};

TargetVerdict judge_package(std::span<const JudgedFile> files, ComputeCapability gpu);

}  // namespace warpsight::binary
