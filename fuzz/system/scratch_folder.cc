// Creates scratch folders, and removes those whose owner has died, which shows
// by their lock being free.

#include "fuzz/system/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <climits>

namespace tensorsift::sys {

namespace {

// Returns the start of the names of this host's scratch folders. Another host's
// lock on a shared file system may not be visible here, so each host removes
// only its own folders.
std::string PrefixOfThisHost() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat(".tensorsift-", host.data(), "-scratch-");
}

void RemoveAbandonedFolders(const Path& parent) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(parent / ".", error), end;
       !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(PrefixOfThisHost()))
      continue;
    const Descriptor folder(open(entry->path().c_str(), O_RDONLY | O_DIRECTORY |
                                                            O_NOFOLLOW |
                                                            O_CLOEXEC));
    if (std::error_code ignored;
        folder.valid() && flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
      std::filesystem::remove_all(entry->path(), ignored);
  }
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::error_code ignored;
  Make(std::filesystem::temp_directory_path(ignored));
}

ScratchFolder::ScratchFolder(const Path& parent) {
  // Without the lock on `parent`, another command could take the new folder for
  // abandoned between its creation and its locking.
  const Descriptor turn = LockFolder(parent);
  RemoveAbandonedFolders(parent);
  Make(parent);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (lock_.valid()) std::filesystem::remove_all(path_, ignored);
}

void ScratchFolder::Make(const Path& parent) {
  std::string pattern = parent / (PrefixOfThisHost() + "XXXXXX");
  if (mkdtemp(pattern.data()) != nullptr) lock_ = LockFolder(pattern);
  path_ = pattern;
}

}  // namespace tensorsift::sys
