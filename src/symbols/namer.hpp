// Turns native frames into Translations, with the hashes of their source files.
#pragma once

#include "capture/native_frames.hpp"
#include "resolve/places.hpp"
#include "symbols/cuda_glue.hpp"

namespace warpsight::symbols {

enum class Reading { in_this_process, apart };

class Namer {
 public:
  Namer(model::Dictionary& dictionary, Reading reading)
      : dictionary_(&dictionary), reading_(reading), owners_(dictionary) {}

  /// Translates every frame that it has not before. One that cannot be named keeps its binary and
  /// address, and a remark says why.
  model::Batch name(const capture::NativeFrames& frames);

 private:
  struct Known {
    std::set<std::uint64_t> addresses;
    std::set<std::uint64_t> in_stubs;

    bool remarked = false;
  };

  void name(const capture::Build& build, const capture::Addresses& addresses, Known& known);
  std::optional<CodePlaces> read(const capture::Build& build, const capture::Addresses& addresses,
                                 Known& known);
  model::NameId source_file(const std::string& path, const capture::Build& build);
  void remark(Known& known, model::GapKind kind, std::string_view detail);

  model::Dictionary* dictionary_;
  Reading reading_;
  resolve::Places owners_;
  CudaGlue glue_;
  std::map<capture::Build, Known> builds_;
  std::set<std::pair<const capture::Build, model::NameId>> hashed_;
  model::Batch batch_;
};

}  // namespace warpsight::symbols
