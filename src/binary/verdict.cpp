#include "binary/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "arch/compatibility.hpp"
#include "arch/spelling.hpp"
#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace warpsight::binary {
namespace {

bool suits(const Image& image, ComputeCapability gpu) {
  return image.kind == Image::cubin
             ? arch::cubin_runs_on(image.target, gpu)
             : image.kind == Image::ptx && arch::ptx_compiles_for(image.target, gpu);
}

// How one container fares: the best image that runs, or else the one that needs the oldest driver.
struct Fit {
  const Image* runs = nullptr;
  const Image* too_new = nullptr;
};

Fit fit_of(const Container& container, const Machine& machine) {
  Fit fit;
  for (const Image& image : container.images) {
    if (!suits(image, machine.gpu)) continue;
    if (machine.driver && image.needs > *machine.driver) {
      if (fit.too_new == nullptr || image.needs < fit.too_new->needs) fit.too_new = &image;
    } else if (fit.runs == nullptr ||
               std::tie(image.kind, image.target) > std::tie(fit.runs->kind, fit.runs->target)) {
      fit.runs = &image;
    }
  }
  return fit;
}

// Libraries keep kernels for one architecture beside general ones, and choose at run time.
bool is_specialisation(const Container& container) {
  return std::all_of(container.images.begin(), container.images.end(), [&](const Image& image) {
    return image.target.compute_capability == container.images.front().target.compute_capability;
  });
}

// One set of flags gives every container the same targets, and a slip gives two sets. A file with
// more chooses among them at run time, so its most widely built code shows which GPUs it supports.
bool chooses_code_for(const Code& code, const Machine& machine) {
  std::set<std::set<ComputeCapability>> sets;
  std::pair<std::size_t, bool> widest;
  for (const Container& container : code.containers) {
    std::set<ComputeCapability> built;
    for (const Image& image : container.images) built.insert(image.target.compute_capability);
    if (!container.has_functions || built.size() < 2) continue;
    const Image* runs = fit_of(container, machine).runs;
    widest = std::max(widest, {built.size(), runs != nullptr});
    sets.insert(std::move(built));
  }
  return sets.size() > 2 && widest.second;
}

bool is_for_the_driver(const Container& container) {
  return container.has_functions &&
         std::any_of(container.images.begin(), container.images.end(),
                     [](const Image& image) { return image.kind != Image::link_time; });
}

std::string holdings(const Code& code) {
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
  for (const CudaTarget target : targets_of(code, Image::cubin)) cubins.push_back(target.as_sm());
  for (const CudaTarget target : targets_of(code, Image::ptx)) ptx.push_back(target.as_compute());
  return fmt::format("{} and {}", cubins.empty() ? "no cubins" : "cubins for " + join(cubins, ", "),
                     ptx.empty() ? "no PTX" : "PTX for " + join(ptx, ", "));
}

std::string rebuild_advice(ComputeCapability gpu) {
  const arch::BuildFlags flags = arch::build_flags({{gpu}});
  return fmt::format("with {} (CMake: {}; PyTorch: {})", flags.nvcc, flags.cmake, *flags.pytorch);
}

std::string driver_advice(const Image& image, const Machine& machine) {
  return fmt::format(
      "Its {} needs {}, and this one is CUDA {}. Upgrade the driver, or rebuild it with {} {}.",
      image.kind == Image::ptx ? image.target.as_compute() + " PTX"
                               : image.target.as_sm() + " cubin",
      arch::driver_text(image.needs), to_string(*machine.driver),
      image.kind == Image::ptx ? "cubins," : "an older toolkit,", rebuild_advice(machine.gpu));
}

// What the containers of a file come to.
struct Tally {
  std::size_t containers = 0;
  std::size_t missed = 0;
  const Image* native = nullptr;
  const Image* jit = nullptr;
  std::size_t natives = 0;
  std::size_t jits = 0;
  bool general_code_needs_jit = false;
  const Image* too_new = nullptr;
  CudaVersion needs;
  std::set<std::string> missed_kernels;
};

Tally tally_of(const Code& code, const Machine& machine) {
  Tally tally;
  for (const Container& container : code.containers) {
    if (!is_for_the_driver(container)) continue;
    ++tally.containers;
    const auto [runs, too_new] = fit_of(container, machine);
    if (runs != nullptr) {
      (runs->kind == Image::cubin ? tally.native : tally.jit) = runs;
      ++(runs->kind == Image::cubin ? tally.natives : tally.jits);
      tally.general_code_needs_jit |= runs->kind == Image::ptx && !is_specialisation(container);
      tally.needs = std::max(tally.needs, runs->needs);
      continue;
    }
    if (too_new != nullptr && (tally.too_new == nullptr || too_new->needs > tally.too_new->needs))
      tally.too_new = too_new;
    if (is_specialisation(container)) continue;
    ++tally.missed;
    for (const std::string& kernel : container.kernels) {
      if (tally.missed_kernels.size() < 5)
        tally.missed_kernels.insert(shorten(printable(short_name(demangle(kernel))), 60));
    }
  }
  return tally;
}

}  // namespace

bool is_missed(const Container& container, const Machine& machine) {
  return !is_specialisation(container) && fit_of(container, machine).runs == nullptr;
}

std::vector<CudaTarget> targets_of(const Code& code, Image::Kind kind) {
  std::set<CudaTarget> targets;
  for (const Container& container : code.containers) {
    for (const Image& image : container.images) {
      if (image.kind == kind) targets.insert(image.target);
    }
  }
  return {targets.begin(), targets.end()};
}

TargetVerdict judge_file(const Code& code, const Machine& machine) {
  const ComputeCapability gpu = machine.gpu;
  const std::string sm = CudaTarget{gpu}.as_sm();
  if (code.run_time_evidence) {
    return {gpu, Verdict::unknown,
            fmt::format("It has next to no visible GPU code, and {}. Only running it can tell.",
                        *code.run_time_evidence)};
  }
  const Tally tally = tally_of(code, machine);
  if (tally.containers == 0) {
    if (targets_of(code, Image::link_time).empty())
      return {gpu, Verdict::no_gpu_code, "It has no GPU code."};
    return {gpu, Verdict::unknown,
            "It has only code for link-time optimisation. Check what it is linked into."};
  }
  const std::string remedy = tally.too_new != nullptr
                                 ? driver_advice(*tally.too_new, machine)
                                 : fmt::format("Rebuild it {}.", rebuild_advice(gpu));
  if (tally.native == nullptr && tally.jit == nullptr) {
    return {gpu, Verdict::fails,
            fmt::format("Nothing in it runs on {}: it has {}. {}", sm, holdings(code), remedy)};
  }
  const bool chooses =
      (tally.missed > 0 || tally.general_code_needs_jit) && chooses_code_for(code, machine);
  if (tally.missed > 0 && !chooses) {
    const std::string names =
        tally.missed_kernels.empty()
            ? ""
            : ", such as " + join({tally.missed_kernels.begin(), tally.missed_kernels.end()}, ", ");
    return {gpu, Verdict::partial,
            fmt::format("The code of {} of its {} does not run on {}{}. {}", tally.missed,
                        count_of(tally.containers, "source file"), sm, names, remedy)};
  }
  const std::string needs = machine.driver || tally.needs.major == 0
                                ? ""
                                : " It needs " + arch::driver_text(tally.needs) + ".";
  if (tally.native != nullptr &&
      (!tally.general_code_needs_jit || (chooses && tally.natives > tally.jits))) {
    return {gpu, Verdict::native,
            fmt::format("Its {} cubin runs on {}.{}", tally.native->target.as_sm(), sm, needs)};
  }
  return {gpu, Verdict::jit,
          fmt::format("The driver compiles its {} PTX at first use.{} To spare that, build it {}.",
                      tally.jit->target.as_compute(), needs, rebuild_advice(gpu))};
}

TargetVerdict judge_package(std::span<const JudgedFile> files, ComputeCapability gpu) {
  std::uint64_t total = 0;
  std::uint64_t failing = 0;
  for (const JudgedFile& file : files) {
    total += file.code_bytes;
    if (file.verdict == Verdict::fails) failing += file.code_bytes;
  }
  const JudgedFile* worst = nullptr;
  for (const JudgedFile& file : files) {
    // A small binding to NVRTC says nothing of a package that ships its kernels.
    if (file.verdict == Verdict::unknown && file.file_bytes < total / 100) continue;
    if (worst == nullptr ||
        std::tie(file.verdict, file.code_bytes) > std::tie(worst->verdict, worst->code_bytes))
      worst = &file;
  }
  if (worst == nullptr || worst->verdict == Verdict::no_gpu_code)
    return {gpu, Verdict::no_gpu_code, "It has no GPU code."};
  if (worst->verdict != Verdict::fails)
    return {gpu, worst->verdict, fmt::format("See {}.", worst->path)};
  const bool most = 2 * failing > total;
  return {gpu, most ? Verdict::fails : Verdict::partial,
          fmt::format("Files that hold {} of its GPU code fail, above all {}.",
                      most ? "most" : "a lesser part", worst->path)};
}

}  // namespace warpsight::binary
