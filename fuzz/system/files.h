// Helpers for files, folders and search paths. Their errors name the path
// concerned.

#ifndef TENSORSIFT_FUZZ_SYSTEM_FILES_H_
#define TENSORSIFT_FUZZ_SYSTEM_FILES_H_

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "fuzz/system/descriptor.h"

namespace tensorsift::sys {

using Path = std::filesystem::path;

// Returns an error that describes errno, such as "could not write PATH: No
// space left on device" for the action "write".
absl::Status SystemError(absl::string_view action, const Path& path);

// Returns the file's contents. Fails for a file of over 256 MiB.
absl::StatusOr<std::string> ReadFile(const Path& path);

// Replaces the file atomically: whatever stops the process, the file has either
// its old text or its new one. A symbolic link is followed, and a replaced file
// keeps its permissions. A stream (see IsStream) is appended to instead.
absl::Status WriteFile(const Path& path, absl::string_view text);

// Whether the path is a device, a pipe or an open file such as /dev/stdout.
// Such a path can be written to, but cannot be replaced.
bool IsStream(const Path& path);

// Returns the path that a chain of symbolic links ends in, which need not
// exist.
Path FollowLinks(Path path);

// Returns the one path by which a case's file is known, however it was named.
Path RealPath(const Path& file);

// Whether both paths exist and lead to the same file.
bool IsSameFile(const Path& a, const Path& b);

// Moves a file or a folder to `to`, or to "to.2", "to.3" and so on if that name
// is taken. Returns the new path.
absl::StatusOr<Path> MoveToFreeName(const Path& from, Path to);

// Waits for an exclusive lock on the folder, which lasts until the result is
// destroyed. Commands hold it while they read, change and write a shared file.
Descriptor LockFolder(const Path& folder);

// Both of these also return false for a path that cannot be accessed.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

// Creates the folder and its missing parents. An existing folder is no error.
absl::Status MakeFolder(const Path& path);

// Returns the folder's entries sorted by name, without the hidden ones.
absl::StatusOr<std::vector<Path>> ListFolder(const Path& path);

// Returns the folder that holds this program's bin/ and share/.
Path InstallationFolder();

// Returns the folder in which tensorsift keeps what it could fetch or compute
// again. It need not exist.
Path CacheRoot();

// Returns the value of an environment variable, or "" if it is not set.
std::string GetVariable(const char* name);

// Returns the folders that a variable such as PATH lists between colons.
std::vector<Path> FoldersInVariable(const char* name);

// Returns the path of a program on PATH or in the CUDA Toolkit, or an empty
// path if neither has it.
Path FindProgram(absl::string_view name);

// Returns the text with each absolute path cut down to its file name, so that a
// published report does not reveal the user's folders.
std::string WithoutFolders(std::string text);

// Returns the text as one word of a shell command, quoted if that is needed.
std::string ShellWord(absl::string_view text);

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_FILES_H_
