// Known issues: recorded bugs, each with a rule that says which graphs and
// engines it affects. docs/known-issues.md describes their file format.

#ifndef TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_
#define TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/plan.h"
#include "engine/graph/platform.h"
#include "engine/graph/topology.h"
#include "engine/rules/signature.h"

namespace tensorsift {

// The result of trying an issue's failing case on one setup.
struct Observation {
  Version version{};  // The version of the issue's library.
  std::string gpu;
  std::vector<std::string> verdicts;
  std::string signature;
  std::string frontend;  // The version of cudnn-frontend.
  Signature cause;       // The parsed form of `signature`.
  bool jit_only = false;
  // The engines that fail on this setup, in addition to KnownIssue::engines.
  std::vector<std::string> engines;
};

// Whether a rule may list this name under "engines": a cuDNN engine such as
// "eng71", a plan that has no engine number, a legacy call and its algorithm
// such as "cudnnConvolutionForward.fft", or a stage of MLIR.
bool IsEngineName(absl::string_view name);

// One alternative of a known issue's rule. A graph meets the condition if it
// matches `families` and `has`, and has every trait in `all`, at least one in
// `any` unless that is empty, and no trait in `none`.
struct Condition {
  // If not empty, FamiliesOf(graph) must be one of these.
  std::vector<std::string> families;
  std::vector<std::string> all;
  std::vector<std::string> any;
  std::vector<std::string> none;
  // If not empty, the graph must have an op from one of these families.
  std::vector<std::string> has;

  // Takes the results of FamiliesOf and TraitsOf for a graph. The lists above
  // therefore hold trait names; the reader converts any ids in the file.
  bool IsMetBy(const std::string& graph_families,
               const std::vector<std::string>& traits) const;
};

struct KnownIssue {
  std::string id;
  std::string title;
  // The issue applies to a graph that meets any of these conditions.
  std::vector<Condition> when;
  // The affected engines. If the list is empty, no plan is safe.
  std::vector<std::string> engines;
  // Whether only certain input values show the bug. The guard then only warns.
  bool depends_on_data = false;
  std::optional<Version> fixed_in;
  std::vector<Observation> seen;
  // What other people have reported, for an issue that was not reproduced.
  std::string reported;
  std::string link;
  std::string failing_case;
  std::string passing_case;
  std::string advice;
  Library library = Library::kCudnn;
  // The setups on which the failing case was tried and did not fail.
  std::vector<Observation> not_seen;
  // For an issue that depends on the data, the patterns that show it. If the
  // list is empty, any pattern may.
  std::vector<Pattern> patterns;
  // The id of another issue that probably comes from the same bug.
  std::string same_root_as;
  // Whether the issue is only an error larger than the plan's numerical notes
  // suggest, where NVIDIA documents no bound.
  bool numerical = false;
  // The affected engines in the JIT-only configuration, which numbers some
  // engines differently. If the list is empty, `engines` applies there too.
  std::vector<std::string> jit_engines;
  // Whether only the JIT-only configuration has the issue.
  bool only_jit = false;
  // Whether the issue is in the graph API or in the legacy calls. It says
  // nothing about a case for the other.
  Api api = Api::kGraphApi;

  // LiveIssuesOn sets these two for a platform. `is_seen_here` means that the
  // issue was observed with the same cuDNN, configuration and frontend.
  // `engines_are_unknown` means that `engines` is empty only because the
  // engines' numbers on that platform are not known.
  bool is_seen_here = false;
  bool engines_are_unknown = false;
  // IssuesToRecognizeOn sets this if the failing case passes on the platform.
  bool seems_fixed = false;

  bool IsAboutApiOf(const Graph& graph) const { return api == graph.api; }
  // Whether the issue was seen on this release with a verdict that ends the
  // worker, such as a crash or a hang.
  bool EndsWorkerOn(const Version& cudnn) const;
  // Whether the issue affects this plan, or this engine, of an API.
  bool Covers(absl::string_view plan, Api plan_api = Api::kGraphApi) const;
  // Whether data of this pattern may show the issue.
  bool MayShowOn(Pattern data) const;
  // Returns "known issue ID: title. advice".
  std::string ToString() const;
};

using KnownIssues = std::vector<KnownIssue>;

absl::StatusOr<KnownIssues> ParseKnownIssues(absl::string_view text);

// Returns the issues that corpus/known_issues.json had at build time.
const KnownIssues& BuiltInKnownIssues();

// Returns the issues of this library, and of the graph's API, whose conditions
// a valid graph meets.
std::vector<const KnownIssue*> IssuesMatching(
    const Topology& topology, const KnownIssues& issues,
    Library library = Library::kCudnn);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_RULES_KNOWN_ISSUE_H_
