// Explains in plain words how a known issue affects a graph, for `tensorsift
// check`.

#ifndef TENSORSIFT_FUZZ_CHECK_ADVICE_H_
#define TENSORSIFT_FUZZ_CHECK_ADVICE_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"

namespace tensorsift::check {

// The cuDNN and the GPU that a user asks about. Either may be left empty.
struct AskedPlatform {
  std::optional<Version> cudnn;
  std::string gpu;
  bool jit_only = false;
  // Empty for the frontend that this cuDNN gets by default.
  std::string frontend;
  int sm = Platform().sm;  // The compute capability of `gpu`, times ten.

  // Returns the platform, with defaults for whatever was left empty.
  Platform Resolved() const;
};

struct Advice {
  std::string reach;  // Which plans fail, and on what data.
  // The graph's families and traits that meet the issue's rule.
  std::string because;
  // Where the issue was seen, and whether it was tried on this platform.
  std::string evidence;
  // How to avoid the issue.
  std::string remedy;
  // "seen" if the issue was seen on this very library, and otherwise "assumed".
  std::string certainty;
  std::string certainty_in_words;
};

// Whether the name of a GPU contains the name of a model, in any case. For
// example, "NVIDIA H200 NVL" is an "H200".
bool IsGpuModel(const std::string& gpu, const std::string& model);

// Explains an issue whose rule the graph meets.
Advice Advise(const KnownIssue& issue, const Topology& topology,
              const AskedPlatform& platform);

// Returns a sentence about the asked release, and one about the asked GPU, if
// no known issue was ever observed on it. The known issues then say little
// about that platform.
std::vector<std::string> DescribeWhatIsUntried(const KnownIssues& issues,
                                               const AskedPlatform& platform);

}  // namespace tensorsift::check

#endif  // TENSORSIFT_FUZZ_CHECK_ADVICE_H_
