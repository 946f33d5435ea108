// Tells whether a program's graph would run on an engine that a known issue
// affects.

#ifndef TENSORSIFT_FUZZ_JUDGE_EXPOSURE_H_
#define TENSORSIFT_FUZZ_JUDGE_EXPOSURE_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"
#include "engine/rules/known_issue.h"

namespace tensorsift::judge {

// Whether a known issue's engines include the plan that a program runs.
enum class Exposure : uint8_t {
  kUsed,        // The case names an affected plan, or its program used one.
  kDefault,     // The default plan is affected, or every engine is.
  kUnknown,     // The issue's engines or the graph's plans are not known.
  kOffered,     // An affected plan may be offered, but another one is run.
  kNotOffered,  // cuDNN offers no affected plan for this graph.
};
constexpr auto EnumNames(Exposure /*unused*/) {
  return std::to_array<absl::string_view>(
      {"used", "default", "unknown", "offered", "not_offered"});
}

// Returns whether a program with this exposure may run into the issue.
inline bool MayBeHit(Exposure exposure) {
  return exposure != Exposure::kOffered && exposure != Exposure::kNotOffered;
}

// Finds one valid case's exposure to any number of issues. The graph is planned
// at most once, and only if an answer depends on its plans.
class ExposureFinder {
 public:
  // `version` is the cuDNN release in question, if one was named. `open`
  // returns an executor for that release, or null if there is none.
  ExposureFinder(const Case& test_case, std::optional<Version> version,
                 std::function<Executor*()> open)
      : case_(test_case), version_(version), open_(std::move(open)) {}

  Exposure To(const KnownIssue& issue);

 private:
  void PlanOnce();
  // Returns the plan that the case would run, or "" if no plan builds.
  const std::string& DefaultPlan();

  const Case& case_;
  std::optional<Version> version_;
  std::function<Executor*()> open_;  // Empty once it has been called.
  Executor* executor_ = nullptr;
  std::vector<PlanOffer> offers_;  // Empty if the plans are not known.
  bool is_declined_ = false;  // Whether cuDNN, with a GPU, refused the graph.
  std::optional<std::string> default_plan_;
};

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_EXPOSURE_H_
