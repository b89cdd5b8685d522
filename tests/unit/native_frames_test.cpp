#include "capture/native_frames.hpp"

#include <elf.h>

#include "capture/build_mark.hpp"
#include "support.hpp"

namespace warpsight::test {
namespace {

RC_GTEST_PROP(NativeFrames, AListReadsBackAfterAnyDamageBeforeIt,
              (const std::string& damage, std::string path, const capture::Addresses& addresses)) {
  RC_PRE(!addresses.empty());
  std::erase(path, '\n');  // Linux escapes it in a process's maps.
  const ScratchFolder folder;
  const auto list = capture::frame_list_path(folder.path, "run");
  write_file(list, damage);
  std::uint64_t offset = 0;
  capture::read_frames(list, offset);
  const capture::Build build{path, "build 0a"};
  RC_ASSERT(capture::append_frames(list, {{{build, addresses}}, {"_Z1kv"}}));
  const capture::NativeFrames frames = capture::read_frames(list, offset);
  RC_ASSERT(frames.addresses.at(build) == addresses);
  RC_ASSERT(frames.kernels.contains("_Z1kv"));
  RC_ASSERT(capture::read_frames(list, offset).addresses.empty());
}

std::string elf_note(std::uint32_t type, std::string content) {
  const Elf64_Nhdr header{4, static_cast<std::uint32_t>(content.size()), type};
  content.resize((content.size() + 3) / 4 * 4);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + "GNU" + '\0' +
         content;
}

RC_GTEST_PROP(NativeFrames, ABuildIdIsFoundOnlyWhole,
              (const std::string& other, const std::string& id)) {
  const std::string notes = elf_note(NT_GNU_ABI_TAG, other) + elf_note(NT_GNU_BUILD_ID, id);
  RC_ASSERT(std::string(capture::build_id_in(notes)) == id);
  const std::string cut = notes.substr(0, *rc::gen::inRange<std::size_t>(0, notes.size()));
  RC_ASSERT(capture::build_id_in(cut).empty());
  RC_ASSERT(capture::build_id_in(other).size() <= other.size());
}

}  // namespace
}  // namespace warpsight::test
