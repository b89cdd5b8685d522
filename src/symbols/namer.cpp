#include "symbols/namer.hpp"

#include "base/host.hpp"
#include "capture/build_mark.hpp"

namespace warpsight::symbols {

model::Batch Namer::name(const capture::NativeFrames& frames) {
  for (const std::string& kernel : frames.kernels) glue_.add_kernel(kernel);
  for (const auto& [build, addresses] : frames.addresses) {
    Known& known = builds_[build];
    capture::Addresses fresh;
    for (const auto& [address, callee] : addresses) {
      if (known.addresses.insert(address).second) fresh.emplace(address, callee);
    }
    if (!fresh.empty()) name(build, fresh, known);
  }
  return std::exchange(batch_, {});
}

void Namer::remark(Known& known, model::GapKind kind, std::string_view detail) {
  if (std::exchange(known.remarked, true)) return;
  batch_.notes.push_back(model::gap_note(now_ns(), kind, *dictionary_, detail));
}

std::optional<CodePlaces> Namer::read(const capture::Build& build,
                                      const capture::Addresses& addresses, Known& known) {
  // Asked afterwards too, since it can be replaced while it is read.
  if (capture::is_build(build.path, build.mark)) {
    auto places =
        reading_ == Reading::apart ? look_up_apart(build, addresses) : look_up(build, addresses);
    if (!places) {
      remark(known, model::GapKind::unreadable_symbols,
             model::detail_of({std::to_string(patience_for_a_binary.count()), build.path}));
    }
    if (capture::is_build(build.path, build.mark)) return places;
  }
  remark(known, model::GapKind::binary_replaced, build.path);
  return std::nullopt;
}

model::NameId Namer::source_file(const std::string& path, const capture::Build& build) {
  const std::filesystem::path file = std::filesystem::path(path).lexically_normal();
  const model::NameId name = dictionary_->intern(file.string());
  if (!file.is_absolute() || !hashed_.emplace(build, name).second) return name;
  // A file that is newer than the binary may no longer have the lines that were compiled.
  const auto text = model::read_source(file);
  std::error_code ignored;
  if (text &&
      last_write_time(file, ignored) <= std::filesystem::last_write_time(build.path, ignored))
    batch_.source_files.push_back({name, model::source_hash(*text)});
  return name;
}

void Namer::name(const capture::Build& build, const capture::Addresses& addresses, Known& known) {
  const model::NameId binary = dictionary_->intern(build.path);
  const model::NameId mark = dictionary_->intern(build.mark);
  // The source paths of an installed library are its builder's, and would pass for the user's.
  const bool users = owners_.owner_of({.file = build.path}) == resolve::Owner::user;
  CodePlaces places = read(build, addresses, known).value_or(CodePlaces{});
  glue_.learn_from(places);
  for (const auto& [address, inlined] : places) {
    if (is_nvcc_stub(inlined.front())) known.in_stubs.insert(address);
  }

  for (const auto& [address, callee] : addresses) {
    std::vector<CodePlace>& inlined = places[address];
    if (inlined.empty()) inlined.emplace_back();
    model::StackId to{};
    for (const CodePlace& place : glue_.without_glue(inlined, known.in_stubs.contains(callee))) {
      if (place.function == "_start") continue;
      model::Frame frame{binary, dictionary_->intern(function_name(place.function))};
      if (users && place.line != 0 && !place.file.empty()) {
        frame.file = source_file(place.file, build);
        frame.line = place.line;
      } else if (place.function.empty()) {
        frame.address = address;
      }
      to = dictionary_->intern(model::StackNode{frame, to});
    }
    batch_.translations.push_back(
        {dictionary_->intern(model::StackNode{{binary, mark, 0, address}}), to});
  }
}

}  // namespace warpsight::symbols
