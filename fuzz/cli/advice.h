// What `check` says about known issues, in plain words.

#ifndef TENSORSIFT_FUZZ_CLI_ADVICE_H_
#define TENSORSIFT_FUZZ_CLI_ADVICE_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/rules/known_issue.h"

namespace tensorsift {

// The library and the GPU that a user asks about. Either may be left open.
struct AskedPlatform {
  std::optional<Version> cudnn;
  std::string gpu;
  bool jit_only = false;
  std::string frontend;  // Empty for the usual one of that cuDNN.

  // With the defaults for what is left open.
  Platform Resolved() const;
};

struct Advice {
  std::string reach;     // Which plans fail, and on what data.
  std::string because;   // The graph's traits that meet the issue.
  std::string evidence;  // Where it was seen, and whether on this platform.
  std::string remedy;
  // "seen" if the issue was seen on this very library, and otherwise "assumed".
  std::string certainty;
  std::string certainty_in_words;
};

// Whether the first name holds the second: "NVIDIA H200 NVL" is an H200.
bool IsGpu(const std::string& asked, const std::string& recorded);

// The graph must meet the issue.
Advice Advise(const KnownIssue& issue, const Topology& topology,
              const AskedPlatform& platform);

// Sentences on what of the platform no known issue was ever seen on. None when
// it has been tried.
std::vector<std::string> Untried(const KnownIssues& issues,
                                 const AskedPlatform& platform);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CLI_ADVICE_H_
