#include "binary/walk.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "binary/inflated.hpp"
#include "binary/zip.hpp"

namespace warpsight::binary {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_folder_depth = 256;

// In a Python environment, each top-level package is judged by itself, with the `NAME.libs` that
// its wheel brought. Any other folder is one package.
std::string package_of(const fs::path& file, const fs::path& root) {
  fs::path package;
  bool in_packages = false;
  for (const fs::path& part : fs::absolute(file).lexically_normal()) {
    package /= part;
    if (in_packages)
      return (part.extension() == ".libs" ? package.replace_extension() : package).string();
    in_packages = part == "site-packages" || part == "dist-packages";
  }
  return root.string();
}

}  // namespace

template <class Action>
void Walker::attempt(const std::string& path, const Action& action) {
  try {
    action();
  } catch (const Unreadable& problem) {
    complain(path, problem.what());
  }
}

void Walker::walk_zip(const std::string& path, Bytes file) {
  for (const ZipMember& member : zip_members(file)) {
    const FoundFile found{path + "!" + member.name, path};
    attempt(found.path, [&] {
      if (member.packing == ZipMember::unsupported) {
        throw Unreadable(
            "it is encrypted, or packed in a way that wheels are not. Unpack it, and check the "
            "folder.");
      }
      if (member.packing == ZipMember::stored) return visit(found, member.data_in(file));
      InflatedStorage unpacked(member.data_in(file), member.size);
      visit(found, Bytes(unpacked));
    });
  }
}

void Walker::walk_folder(const fs::path& folder, const fs::path& root, std::size_t depth) {
  if (depth > max_folder_depth)
    throw Unreadable("it is nested past the limit of 256 folders. Name it by itself.");
  std::error_code problem;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, problem), {});
  if (problem)
    throw Unreadable(fmt::format("cannot read it: {}. Check its permissions.", problem.message()));
  // A file goes by its own name rather than by that of a link to it.
  const auto key = [](const fs::directory_entry& entry) {
    return std::pair(entry.is_symlink(), entry.path());
  };
  std::sort(entries.begin(), entries.end(), [&](auto& a, auto& b) { return key(a) < key(b); });
  for (const fs::directory_entry& entry : entries) walk_path(entry.path(), root, depth + 1);
}

void Walker::walk_path(const fs::path& path, const fs::path& root, std::size_t depth) {
  attempt(path, [&] {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      throw Unreadable(
          errno == ELOOP
              ? "it is a loop of links. Remove it."
              : fmt::format("cannot read it: {}. Check the path, and where any link points.",
                            errno_text(errno)));
    }
    const bool is_new = seen_.emplace(status.st_dev, status.st_ino).second;
    if (S_ISDIR(status.st_mode)) {
      const bool is_above = depth > 0 && fs::is_symlink(path) &&
                            (fs::canonical(path.parent_path()) / "")
                                .string()
                                .starts_with((fs::canonical(path) / "").string());
      if (is_above)
        throw Unreadable("it is a loop of links: it leads to a folder above it. Remove it.");
      if (is_new) walk_folder(path, root, depth);
      return;
    }
    if (!is_new || (depth > 0 && !S_ISREG(status.st_mode))) return;
    FileStorage storage(path, [&](std::size_t bytes) { on_read(path, bytes); });
    const Bytes file(storage);
    // In a folder, other zip files are checkpoints and data sets.
    if (file.read_up_to(0, 4) == "PK\x03\x04" &&
        (depth == 0 || lower_case(path.extension().string()) == ".whl")) {
      return walk_zip(path, file);
    }
    visit({path, depth == 0 ? path.string() : package_of(path, root), depth == 0}, file);
  });
}

void Walker::walk(const fs::path& named) { walk_path(named, named, 0); }

}  // namespace warpsight::binary
