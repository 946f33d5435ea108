// Classifies and shortens the error messages of cuDNN. The frontend passes on
// cuDNN's status codes only as text, so this is the one place that reads that
// text.

#include "engine/cudnn/refusal.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "engine/graph/executor.h"

namespace tensorsift::cudnn {
namespace {

// Shortens cuDNN's message to each engine and its reason. For every engine that
// it tried, cuDNN prints a line of JSON, the reason, and then the calls that
// passed the reason on.
std::string Condense(absl::string_view message) {
  constexpr size_t kMaxLength = 1000;
  std::vector<std::string> lines;
  std::string engine;
  bool explained = false;
  for (absl::string_view line :
       absl::StrSplit(message, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&line, R"({"engineId":)")) {
      engine = absl::StrCat("eng", line.substr(0, line.find(',')), ": ");
      explained = false;
    } else if (!explained) {
      if (absl::StartsWith(line, "No valid engine configs"))
        line = "no engine takes the graph";
      const std::string reason =
          engine + absl::StrReplaceAll(line, {{"Warning: CUDNN_STATUS_", ""},
                                              {"; Reason:", ","},
                                              {" at: true", ""}});
      if (std::ranges::count(lines, reason) == 0) lines.push_back(reason);
      explained = !engine.empty();
    }
  }
  // Engines that only exist for other GPUs say nothing about the graph, so they
  // are dropped if another engine gave a reason.
  const auto elsewhere = [](const std::string& line) {
    return absl::StrContains(line, "ARCH_MISMATCH");
  };
  if (std::ranges::count_if(lines, elsewhere) + 1 < std::ssize(lines))
    std::erase_if(lines, elsewhere);
  const std::string text = absl::StrJoin(lines, "; ");
  return text.size() <= kMaxLength ? text : text.substr(0, kMaxLength) + "...";
}

}  // namespace

absl::Status Refusal(absl::string_view step, absl::string_view message) {
  const std::string reason = absl::StrCat(step, ": ", Condense(message));
  for (const char* lack :
       {"RUNTIME_PREREQUISITE_MISSING", "SUBLIBRARY_LOADING_FAILED",
        "SUBLIBRARY_VERSION_MISMATCH", "INCOMPATIBLE_CUDA", "ALLOCATION_FAILED",
        "CUDNN_STATUS_LICENSE_ERROR", "Unable to dlopen", "Unable to load",
        "Could not open libnvrtc"}) {
    if (absl::StrContains(message, lack)) {
      return absl::InternalError(absl::StrCat(
          "cuDNN lacks something on this machine (", lack, ") in ", reason));
    }
  }
  if (absl::StrContains(message, "COMPILATION_FAILED"))
    return WithDetail({kDeclined, "its kernel did not compile in " + reason},
                      Detail::kCompilationFailed);
  if (absl::StrContains(reason, "CUDNN_STATUS_EXECUTION_FAILED"))
    return WithDetail({kDeclined, reason}, Detail::kExecutionFailed);
  if (absl::StrContains(reason, "CUDNN_STATUS_NOT_SUPPORTED"))
    return WithDetail({kDeclined, reason}, Detail::kNotSupported);
  return {kDeclined, reason};
}

}  // namespace tensorsift::cudnn
