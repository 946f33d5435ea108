// Reads a file that the program stored earlier, with an error that names the
// file.

#ifndef TENSORSIFT_FUZZ_SYSTEM_STORED_FILE_H_
#define TENSORSIFT_FUZZ_SYSTEM_STORED_FILE_H_

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include "fuzz/system/files.h"

namespace tensorsift::sys {

// Reads and parses the file. Any failure is the invalid-argument error "FILE is
// not WHAT: REASON".
template <typename Value>
absl::StatusOr<Value> LoadStoredFile(
    const Path& file, const char* what,
    absl::StatusOr<Value> (*parse)(absl::string_view)) {
  const absl::StatusOr<std::string> text = ReadFile(file);
  absl::StatusOr<Value> value = text.ok() ? parse(*text) : text.status();
  if (value.ok()) return value;
  return absl::InvalidArgumentError(absl::StrCat(
      file.string(), " is not ", what, ": ", value.status().message()));
}

}  // namespace tensorsift::sys

#endif  // TENSORSIFT_FUZZ_SYSTEM_STORED_FILE_H_
