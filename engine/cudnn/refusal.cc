#include "engine/cudnn/refusal.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/graph/engine.h"

namespace tensorsift {
namespace {

// cuDNN gives one line for each engine that it tried, and many are the same.
std::string Condense(absl::string_view message) {
  constexpr size_t kMaxLength = 1000;
  std::vector<absl::string_view> lines;
  for (absl::string_view line :
       absl::StrSplit(message, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
  const std::string text = absl::StrJoin(lines, "; ");
  return text.size() <= kMaxLength ? text : text.substr(0, kMaxLength) + "...";
}

}  // namespace

absl::Status Refusal(absl::string_view step, absl::string_view message) {
  const std::string reason = absl::StrCat(step, ": ", Condense(message));
  for (const char* lack :
       {"RUNTIME_PREREQUISITE_MISSING", "SUBLIBRARY_LOADING_FAILED",
        "SUBLIBRARY_VERSION_MISMATCH", "INCOMPATIBLE_CUDA",
        "ALLOCATION_FAILED"}) {
    if (absl::StrContains(message, lack)) {
      return absl::InternalError(absl::StrCat(
          "cuDNN lacks something on this machine (", lack, ") in ", reason));
    }
  }
  return {kDeclined, reason};
}

}  // namespace tensorsift
