#ifndef TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_
#define TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_

// Which graphs and plans a given cuDNN gets wrong. docs/known-issues.md has the
// file's format.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/platform.h"
#include "engine/graph/topology.h"
#include "engine/rules/signature.h"

namespace tensorsift {

// Where and how an issue was seen to fail.
struct Observation {
  Version cudnn{};
  std::string gpu;
  std::vector<std::string> verdicts;
  std::string signature;
  Version mlir{};        // In place of `cudnn`, for an issue of MLIR.
  std::string frontend;  // Empty for 1.23.0.
  Signature cause;       // `signature`, as it was read.
  bool jit_only = false;
  // The engines that fail there besides those that the issue names.
  std::vector<std::string> engines;
};

// Whether it is an engine of cuDNN, such as eng71, or a stage of MLIR.
bool IsEngineName(absl::string_view name);

// A graph meets it when it has every trait of `all`, one of `any` if that lists
// some, and none of `none`.
struct Condition {
  std::vector<std::string> families;  // As FamiliesOf gives them. Empty: any.
  std::vector<std::string> all;
  std::vector<std::string> any;
  std::vector<std::string> none;
  // Families, of which the graph has one, alone or fused. Empty: any.
  std::vector<std::string> has;

  // As FamiliesOf and TraitsOf give them. So the traits above are names, though
  // a file may have ids.
  bool IsMetBy(const std::string& graph_families,
               const std::vector<std::string>& traits) const;
};

struct KnownIssue {
  std::string id;
  std::string title;
  std::vector<Condition> when;       // One is enough.
  std::vector<std::string> engines;  // Empty when no plan is safe.
  bool depends_on_data = false;
  std::optional<Version> fixed_in;
  std::vector<Observation> seen;
  std::string reported;  // By others, where it was not seen.
  std::string link;
  std::string failing_case;
  std::string passing_case;
  std::string advice;
  Target target = Target::kCudnn;
  // Where its failing case was tried and got a verdict that is no finding.
  std::vector<Observation> not_seen;
  // The generated data that shows an issue that depends on the data. Empty:
  // any.
  std::vector<Pattern> patterns;
  // The id of an issue with, it seems, the same root.
  std::string same_root_as;
  // It is an error larger than the plan's numerical notes suggest, where NVIDIA
  // documents no bound.
  bool numerical = false;
  // The JIT-only configuration numbers some engines otherwise. Empty if these
  // are the same as `engines`.
  std::vector<std::string> jit_engines;
  bool only_jit = false;  // It applies to the JIT-only configuration alone.

  // IssuesOn sets these two. The first says that the issue was seen on that
  // very library. The second says that `engines` is empty only because nobody
  // knows how that library numbers them.
  bool is_seen_here = false;
  bool engines_are_unknown = false;

  // Whether it was seen to crash, hang or fault on this release.
  bool EndsWorkerOn(const Version& cudnn) const;
  bool Covers(absl::string_view plan) const;
  bool MayShowOn(Pattern data) const;
  // "known issue ID: title. advice"
  std::string ToString() const;
};

using KnownIssues = std::vector<KnownIssue>;

absl::StatusOr<KnownIssues> ParseKnownIssues(absl::string_view text);

// corpus/known_issues.json, as it was when the library was built.
const KnownIssues& BuiltInKnownIssues();

// Those whose conditions a valid graph meets.
std::vector<const KnownIssue*> IssuesOf(const Topology& topology,
                                        const KnownIssues& issues,
                                        Target target = Target::kCudnn);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_
