// The name of a cuDNN release as users write it, such as "9.19" or "9.27-jit".

#ifndef TENSORSIFT_FUZZ_RELEASES_RELEASE_H_
#define TENSORSIFT_FUZZ_RELEASES_RELEASE_H_

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace tensorsift::releases {

// A release of cuDNN. The version is either complete, as in a wheel's
// 9.19.0.56, or only its leading numbers, and then stands for every release
// that starts so.
struct CudnnRelease {
  std::vector<int> version;  // Empty for the latest.
  bool jit = false;  // Whether only the JIT-only configuration is meant.

  // Parses "9.27", "9.27.0.42" or "latest", each with or without "-jit".
  // Returns nothing for text of any other form.
  static std::optional<CudnnRelease> Parse(absl::string_view name);
  // Returns "9.27" or "latest", without the "-jit".
  std::string VersionText() const;
  // Returns the text that Parse reads back as this release.
  std::string Name() const;
  // Whether the release `complete` is one of those that this name stands for.
  bool Matches(const CudnnRelease& complete) const;

  auto operator<=>(const CudnnRelease&) const = default;
};

}  // namespace tensorsift::releases

#endif  // TENSORSIFT_FUZZ_RELEASES_RELEASE_H_
