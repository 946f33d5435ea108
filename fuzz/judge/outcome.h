#ifndef TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
#define TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "engine/graph/case.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "engine/rules/signature.h"
#include "engine/rules/verdict.h"
#include "oracle/compare.h"

namespace tensorsift {

// Which of an output's first elements are wrong, in row-major order.
struct WrongMap {
  Dims dim;
  std::string cells;  // '.' right, 'x' wrong, 'u' unwritten.
  // The output's name, and its first few wrong elements wherever they lie.
  std::string tensor;
  std::vector<WrongElement> first;
  int64_t count = 0;  // Of all its wrong elements. 0 in older files.
};

// What became of one plan, or of a case that got no further than planning.
struct Diagnosis {
  Verdict verdict = Verdict::kPass;
  std::string reason;   // One line.
  std::string log;      // A stack, or a sanitizer's report.
  Signature signature;  // Set for findings.
  std::string site;     // Of a crash.
  WrongMap wrong;

  // For the status of an engine's call. `declined` is what a refusal means
  // there.
  static Diagnosis Of(const absl::Status& status, Verdict declined);
};

// Whether both are findings of one kind, and crashes in one place.
bool FailAlike(const Diagnosis& a, const Diagnosis& b);

// Whether the wrong elements are near enough to come from rounding.
bool IsSlight(const Diagnosis& diagnosis);

struct PlanOutcome : Diagnosis {
  std::string name;
  bool is_default = false;  // The plan that cuDNN picks when left to itself.
  int runs = 0;             // Executed and checked.
  double bound_used = 0;    // See Comparison.
  DataSpec data;            // That which the diagnosis is about.
  Numerics numerics;
  int64_t workspace_bytes = 0;
  std::set<std::string> kernels;  // Launched, where the engine names them.
};

// In the heuristics' order, each once.
std::vector<std::string> EnginesFailingLike(
    const Diagnosis& diagnosis, const std::vector<PlanOutcome>& plans);

// The diagnosis is that of the worst plan.
struct Outcome : Diagnosis {
  std::optional<Documented> documented;  // Set for valid graphs.
  std::vector<PlanOffer> offers;
  std::vector<PlanOutcome> plans;  // Those tried, in the heuristics' order.
  std::vector<std::string> warnings;

  int64_t runs() const;
};

// A finding as a case that shows it again.
struct Failure {
  Case failing;  // It names the first plan that fails in this way.
  Diagnosis diagnosis;
  bool hits_default_plan = false;
  std::vector<std::string> engines;  // All that do. None when planning fails.
  Numerics numerics;
};

// One for each signature in the outcome, the worst first.
std::vector<Failure> FailuresOf(const Case& test_case, const Outcome& outcome);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
