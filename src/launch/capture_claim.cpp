#include "launch/capture_claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/input_file.hpp"
#include "base/output_file.hpp"
#include "capture/capture_writer.hpp"
#include "capture/ownership.hpp"

namespace warpsight::launch {
namespace {

namespace fs = std::filesystem;

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::ignore = std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return text.data();
}

[[noreturn]] void refuse_existing(const fs::path& folder) {
  fail(ErrorKind::io,
       "{} already exists, and a capture never replaces anything. Name a new or empty folder "
       "with -o.",
       folder.string());
}

// Returns whether this process made the file, which only one can.
bool stake(const fs::path& claim) {
  const FileDescriptor file(open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file) {
    fchmod(file.get(), 0644);  // It is empty, and must not trip those who may copy the capture.
    return true;
  }
  if (errno == EEXIST) return false;
  fail(ErrorKind::io, "cannot write {}: {}. Choose another folder.", claim.string(),
       errno_text(errno));
}

// Such as one that a script or a container's mount made. It need not be the user's own.
CaptureClaim claim_empty(const fs::path& folder) {
  std::error_code problem;
  if (!fs::is_directory(folder, problem) || !fs::is_empty(folder, problem) ||
      !stake(folder / ".run"))
    refuse_existing(folder);
  return {folder, folder / ".run"};
}

CaptureClaim create_own(const CaptureWish& wish) {
  const std::string stem = fmt::format("{:.100}-{}", wish.program, time_stamp());
  for (int attempt = 1;; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("-{}", attempt);
    fs::path folder = wish.folder.empty() ? fs::path(stem + suffix + ".warpsight") : wish.folder;
    if (capture::create_capture_folder(folder, wish.group_readable)) return {folder};
    if (!wish.folder.empty()) return claim_empty(folder);
  }
}

// A visible file is never written before the job's id, so they are looked at in that order.
void join_job(const fs::path& folder, const std::string& job_id) {
  const fs::path id_file = folder / ".job";
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
    refuse_existing(folder);
  const bool in_use = std::any_of(fs::directory_iterator(folder), {}, [](const auto& entry) {
    return !entry.path().filename().string().starts_with(".job");
  });
  if (!exists(id_file)) {
    if (in_use) refuse_existing(folder);
    // Unlike a rename, a link never replaces its target on NFS.
    const fs::path draft = folder / fmt::format(".job-{:x}", random_token());
    OutputFile file(draft, false);
    file.write(job_id);
    file.commit();
    if (link(draft.c_str(), id_file.c_str()) != 0 && errno != EEXIST && !exists(id_file))
      fs::rename(draft, id_file);
    unlink(draft.c_str());
  }
  std::string owner;
  InputFile(id_file).read(1 << 20, owner);
  if (owner != job_id) {
    fail(ErrorKind::io,
         "{} belongs to job {}, and this is job {}. Name a new folder with -o or, if they are "
         "one job, give each run the same --job-id.",
         folder.string(), owner, job_id);
  }
}

CaptureClaim claim_shared(const fs::path& folder, const CaptureWish& wish) {
  capture::create_capture_folder(folder, wish.group_readable);
  join_job(folder, wish.place.world_size
                       ? fmt::format("{} of {} runs", wish.place.job_id, *wish.place.world_size)
                       : wish.place.job_id);
  const std::string who = !wish.claimant.empty() ? wish.claimant
                          : wish.place.rank      ? fmt::format("rank {}", *wish.place.rank)
                                                 : "host " + host_name();
  const fs::path claim = folder / as_file_name(fmt::format(".run-{}-{}", who, wish.place.attempt));
  if (!stake(claim)) {
    fail(ErrorKind::io,
         "{} already has a run of {}, from an earlier job. Name a new folder with -o.",
         folder.string(), who);
  }
  return {folder, claim, true};
}

}  // namespace

std::string as_file_name(std::string text) {
  std::replace_if(
      text.begin(), text.end(),
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
      },
      '_');
  return text.substr(0, 100);
}

CaptureClaim claim_capture(const CaptureWish& wish) {
  if (wish.shared && !wish.folder.empty()) return claim_shared(wish.folder, wish);
  if (wish.shared && !wish.place.job_id.empty()) {
    try {
      return claim_shared(
          fmt::format("{:.100}-{}.warpsight", wish.program, as_file_name(wish.place.job_id)), wish);
    } catch (const Error&) {  // An earlier job's folder is ignored, since no name was asked for.
    }
  }
  return create_own(wish);
}

CaptureClaim claim_free_capture(CaptureWish wish) {
  constexpr int most_tries = 10'000;
  if (wish.folder.empty()) return claim_capture(wish);
  const fs::path asked = wish.folder.has_filename() ? wish.folder : wish.folder.parent_path();
  const std::string extension = asked.extension() == ".warpsight" ? ".warpsight" : "";
  const std::string stem = asked.native().substr(0, asked.native().size() - extension.size());
  for (int attempt = 1;; ++attempt) {
    // Past the last try, someone is taking every name.
    const std::uint64_t number = attempt < most_tries ? attempt : random_token();
    wish.folder = attempt == 1 ? asked : fs::path(fmt::format("{}-{}{}", stem, number, extension));
    struct stat status{};
    // A container's mount can be root's.
    if (lstat(wish.folder.c_str(), &status) == 0 && status.st_uid != geteuid() &&
        status.st_uid != 0)
      continue;
    try {
      return claim_capture(wish);
    } catch (const Error&) {
      if (lstat(wish.folder.c_str(), &status) != 0 || attempt >= most_tries) throw;
    }
  }
}

void CaptureClaim::withdraw() const {
  std::error_code ignored;
  fs::remove_all(claim.empty() ? folder : claim, ignored);
}

MarkedFolder::MarkedFolder(fs::path folder, std::string launcher)
    : folder_(std::move(folder)),
      launcher_(std::move(launcher)),
      handle_(open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  stake(capture::mark_path(folder_, launcher_));
}

std::optional<fs::path> MarkedFolder::find() const {
  if (capture::has_mark(folder_, launcher_)) return folder_;
  std::error_code problem;
  fs::path moved = fs::read_symlink(fmt::format("/proc/self/fd/{}", handle_.get()), problem);
  if (problem || !capture::has_mark(moved, launcher_)) return std::nullopt;
  return moved;
}

void MarkedFolder::unmark() const { unlink(capture::mark_path(folder_, launcher_).c_str()); }

}  // namespace warpsight::launch
