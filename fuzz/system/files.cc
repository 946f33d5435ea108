// Implements the file helpers on POSIX calls and std::filesystem, without
// exceptions.

#include "fuzz/system/files.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"

namespace tensorsift::sys {

namespace {

absl::Status FileError(absl::string_view action, const Path& path,
                       const std::error_code& error) {
  return absl::InternalError(absl::StrCat(
      "could not ", action, " ", path.string(), ": ", error.message()));
}

bool WriteAll(int fd, absl::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(fd, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(written);
  }
  return true;
}

}  // namespace

absl::Status SystemError(absl::string_view action, const Path& path) {
  return FileError(action, path, {errno, std::generic_category()});
}

absl::StatusOr<std::string> ReadFile(const Path& path) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return SystemError("read", path);
  std::error_code is_stream;
  const uintmax_t stated = std::filesystem::file_size(path, is_stream);
  const bool too_large = !is_stream && stated > kMaxBytes;
  std::string text;
  if (!is_stream && !too_large) text.reserve(stated);
  std::array<char, 1 << 16> block;
  while (!too_large) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) return SystemError("read", path);
    if (count < 0) continue;
    if (text.size() + count > kMaxBytes) break;
    text.append(block.data(), count);
  }
  return absl::InternalError(
      absl::StrCat("could not read ", path.string(),
                   ": it is over 256 MiB, which is the limit"));
}

absl::Status WriteFile(const Path& path, absl::string_view text) {
  if (IsStream(path)) {
    const Descriptor stream(
        open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    return stream.valid() && WriteAll(stream.get(), text)
               ? absl::OkStatus()
               : SystemError("write", path);
  }
  const Path destination = FollowLinks(path);
  // The temporary name is random because other processes, possibly on other
  // hosts, may be writing the same file.
  const Path partial =
      destination.parent_path() /
      absl::StrFormat(".tensorsift-%08x.partial", std::random_device()());
  const Descriptor file(
      open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.valid()) return SystemError("write", path);
  if (struct stat old{}; stat(destination.c_str(), &old) == 0)
    fchmod(file.get(), old.st_mode & ALLPERMS);
  if (WriteAll(file.get(), text) && fdatasync(file.get()) == 0 &&
      rename(partial.c_str(), destination.c_str()) == 0)
    return absl::OkStatus();
  absl::Status status = SystemError("write", path);
  unlink(partial.c_str());
  return status;
}

bool IsStream(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_other(std::filesystem::status(path, ignored)) ||
         path.string().starts_with("/dev/std") ||
         path.string().starts_with("/dev/fd/");
}

Path RealPath(const Path& file) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(file, ignored), ignored);
}

Path FollowLinks(Path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const Path destination = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / destination;
  }
  return path;
}

bool IsSameFile(const Path& a, const Path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

absl::StatusOr<Path> MoveToFreeName(const Path& from, Path to) {
  const std::string wanted = to;
  for (int number = 2; Exists(to); ++number)
    to = absl::StrCat(wanted, ".", number);
  TS_RETURN_IF_ERROR(MakeFolder(to.parent_path() / "."));
  if (rename(from.c_str(), to.c_str()) != 0) return SystemError("move", from);
  return to;
}

Descriptor LockFolder(const Path& folder) {
  Descriptor lock(
      open((folder / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.valid()) TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  return lock;
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

bool IsFolder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

absl::Status MakeFolder(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? FileError("create the folder", path, error) : absl::OkStatus();
}

absl::StatusOr<std::vector<Path>> ListFolder(const Path& path) {
  std::error_code error;
  std::vector<Path> entries;
  for (std::filesystem::directory_iterator entry(path, error), end;
       !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.'))
      entries.push_back(entry->path());
  }
  if (error) return FileError("list", path, error);
  std::ranges::sort(entries);
  return entries;
}

Path InstallationFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored)
      .parent_path()
      .parent_path();
}

Path CacheRoot() {
  for (const auto& [variable, inside] : {std::pair("TENSORSIFT_CACHE", ""),
                                         {"XDG_CACHE_HOME", "tensorsift"},
                                         {"HOME", ".cache/tensorsift"}}) {
    if (const std::string folder = GetVariable(variable); !folder.empty())
      return Path(folder) / inside;
  }
  return ".tensorsift";
}

std::string GetVariable(const char* name) {
  return std::string(absl::NullSafeStringView(std::getenv(name)));
}

std::vector<Path> FoldersInVariable(const char* name) {
  const std::vector<std::string> folders =
      absl::StrSplit(GetVariable(name), ':', absl::SkipEmpty());
  return {folders.begin(), folders.end()};
}

Path FindProgram(absl::string_view name) {
  std::vector<Path> folders = FoldersInVariable("PATH");
  folders.emplace_back("/usr/local/cuda/bin");
  for (const Path& folder : folders) {
    Path program = absl::StrCat(folder.string(), "/", name);
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

std::string WithoutFolders(std::string text) {
  // A path is taken to include spaces only if brackets or quotes enclose it, or
  // if it ends in a shared library. Any other path ends at the first space.
  static const LazyRE2 kEnclosed = {R"re(([("'\[])/[^()"'\[\]\n]*/)re"};
  static const LazyRE2 kOfLibrary = {
      R"re((?m)(^|[ \t=])/[^\s/][^():\n]*/(lib[^\s/]*\.so))re"};
  static const LazyRE2 kBare = {
      R"re((?m)(^|[ \t=,]|-[IL])/[^\s/]+/(?:[^\s]*/)?)re"};
  RE2::GlobalReplace(&text, *kEnclosed, R"(\1)");
  RE2::GlobalReplace(&text, *kOfLibrary, R"(\1\2)");
  RE2::GlobalReplace(&text, *kBare, R"(\1)");
  return text;
}

std::string ShellWord(absl::string_view text) {
  const bool plain =
      !text.empty() && std::ranges::all_of(text, [](char letter) {
        return absl::ascii_isalnum(letter) ||
               absl::StrContains("_-+=./,:", letter);
      });
  return plain ? std::string(text)
               : absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}),
                              "'");
}

}  // namespace tensorsift::sys
