#ifndef TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
#define TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "engine/graph/case.h"
#include "engine/graph/op_spec.h"
#include "fuzz/judge/verdict.h"

namespace tensorsift {

// What became of one plan, or of a case that got no further than planning.
struct Ruling {
  Verdict verdict = Verdict::kPass;
  std::string reason;     // One line.
  std::string log;        // A stack, or a sanitizer's report.
  std::string signature;  // Set for findings.
  std::string site;       // Of a crash.

  // For the status of an engine's call. `declined` is what a refusal means
  // there.
  static Ruling Of(const absl::Status& status, Verdict declined);
};

struct PlanOutcome : Ruling {
  std::string name;
  bool is_default = false;  // The plan that cuDNN picks when left to itself.
  int runs = 0;             // Executed and checked.
  double bound_used = 0;    // See Comparison.
  DataSpec data;            // The last that it ran on.
};

// The ruling is that of the worst plan.
struct Outcome : Ruling {
  std::optional<Documented> documented;  // Set for valid graphs.
  int plans_offered = 0;
  std::vector<PlanOutcome> plans;  // Those tried, in the heuristics' order.

  int64_t runs() const;
};

// A finding as a case that shows it again.
struct Failure {
  Case failing;
  Ruling ruling;
  bool hits_default_plan = false;
};

// One for each signature in the outcome.
std::vector<Failure> FailuresOf(const Case& test_case, const Outcome& outcome);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
