#ifndef TENSORSIFT_FUZZ_SYSTEM_FILES_H_
#define TENSORSIFT_FUZZ_SYSTEM_FILES_H_

// Files, with errors that name them.

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "fuzz/system/descriptor.h"

namespace tensorsift {

using Path = std::filesystem::path;

// "could not write PATH: No space left on device", from errno.
absl::Status SystemError(absl::string_view action, const Path& path);

absl::StatusOr<std::string> ReadFile(const Path& path);

// Whatever stops the process, the file has its old text or its new one. A link
// is followed, and a file that is replaced keeps its permissions.
absl::Status WriteFile(const Path& path, absl::string_view text);

// Whether it is a device, a pipe or an open file such as /dev/stdout, which can
// be written to and cannot be replaced.
bool IsStream(const Path& path);

// The file that a link leads to, which need not exist.
Path FollowLinks(Path path);

// False unless both exist.
bool IsSameFile(const Path& a, const Path& b);

// Moves a file or a folder. A number is added to its new name if that is taken.
absl::StatusOr<Path> MoveToFreeName(const Path& from, Path to);

// Waits until no other command holds the folder, and holds it while the result
// lives. Commands take it to read, change and write a file that they share.
Descriptor LockFolder(const Path& folder);

// False also where the path cannot be looked at.
bool Exists(const Path& path);
bool IsFolder(const Path& path);

absl::Status MakeFolder(const Path& path);

// The folder's entries in order of name, without hidden ones.
absl::StatusOr<std::vector<Path>> ListFolder(const Path& path);

// The folder that holds bin/ and share/.
Path InstallationFolder();

// Empty when the program is neither on PATH nor in the CUDA Toolkit.
Path FindProgram(absl::string_view name);

// The text with each absolute path cut down to its file's name, for what people
// publish.
std::string WithoutFolders(std::string text);

// As one word of a shell command.
std::string ShellWord(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_SYSTEM_FILES_H_
