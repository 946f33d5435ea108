// The judge's results: the diagnosis of a plan, the outcome of a case, and the
// failures that an outcome holds.

#ifndef TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
#define TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "engine/graph/case.h"
#include "engine/graph/detail.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "engine/rules/signature.h"
#include "engine/rules/verdict.h"
#include "oracle/compare.h"

namespace tensorsift::judge {

// Where one output is wrong.
struct WrongMap {
  Dims dim;
  // One character for each of the output's first elements, in row-major order:
  // '.' right, 'x' wrong, 'u' unwritten.
  std::string cells;
  std::string tensor;  // The output's name.
  // The first few wrong elements, which may lie beyond `cells`.
  std::vector<oracle::WrongElement> first;
  int64_t count = 0;  // The number of wrong elements. 0 in older files.

  // Returns the element of `first` with the largest error. There must be one.
  const oracle::WrongElement& Worst() const;
};

// A verdict with its explanation, for one plan or for a whole case.
struct Diagnosis {
  Verdict verdict = Verdict::kPass;
  std::string reason;   // One line.
  std::string log;      // A stack, or a sanitizer's report.
  Signature signature;  // Set for findings.
  std::string site;     // Where a crash happened, or which MLIR stage failed.
  WrongMap wrong;
  // The library that gave this verdict, and the API through which it did.
  Library library = Library::kCudnn;
  Api api = Api::kGraphApi;
  Detail detail = Detail::kNone;
  // For a device fault, the plan's verdict on buffers without guard pages, if
  // it has been tried on those.
  std::optional<Verdict> on_plain_buffers;

  // Sets `on_plain_buffers`, and adds it to the reason.
  void NoteOnPlainBuffers(Verdict result);

  // Converts the error of an executor's call. `declined` is the verdict to give
  // if the library refused the call.
  static Diagnosis Of(const absl::Status& status, Verdict declined);
};

// Returns whether both are findings of the same kind and have the same site. A
// device fault, an out-of-bounds access and a mismatch count as one kind.
bool FailAlike(const Diagnosis& a, const Diagnosis& b);

// Returns whether this is a mismatch whose listed elements are all so near
// their expected values that rounding may be the cause.
bool IsSlightMismatch(const Diagnosis& diagnosis);

// Returns the largest error among the listed wrong elements, in words such as
// "off by 0.0004%" or "NaN". Returns "" if none is listed.
std::string DescribeWorstError(const Diagnosis& diagnosis);

// Removes the values of elements, which tell of a user's private inputs, from
// the diagnosis. The listed elements keep their error as a share of the
// expected value.
void HideValues(Diagnosis& diagnosis);

// The diagnosis of one plan, with what else was learnt by building and running
// it.
struct PlanOutcome : Diagnosis {
  std::string name;
  bool is_default = false;  // Whether this is the default plan.
  int runs = 0;             // The number of rounds that were checked.
  double bound_used = 0;    // The largest Comparison::bound_used.
  DataSpec data;            // The data on which the plan got its diagnosis.
  Numerics numerics;
  int64_t workspace_bytes = 0;
  std::set<std::string> kernels;  // The launched kernels' names, if known.
};

// Returns the engines of the plans that fail as `diagnosis` does, each once and
// in the order of `plans`.
std::vector<std::string> EnginesFailingLike(
    const Diagnosis& diagnosis, const std::vector<PlanOutcome>& plans);

// The result of judging a case. Its diagnosis is that of its worst plan, or
// that of planning if no plan was tried.
struct Outcome : Diagnosis {
  std::optional<Documented> documented;  // Set for valid graphs.
  std::vector<PlanOffer> offers;
  // The plans that were tried, in the heuristics' order.
  std::vector<PlanOutcome> plans;
  std::vector<std::string> warnings;

  // Returns the number of rounds that were checked, over all plans.
  int64_t runs() const;
  // False if, without a GPU, some plan's kernel was not put to the compiler.
  bool all_compiled() const;
};

// One way in which a case fails, with all that is needed to reproduce it.
struct Failure {
  // The case, set to the first plan that fails in this way and to that plan's
  // data.
  Case failing;
  Diagnosis diagnosis;
  bool hits_default_plan = false;
  // All engines that fail in this way. Empty when planning itself fails.
  std::vector<std::string> engines;
  Numerics numerics;
};

// Returns one failure for each signature in the outcome, the worst first.
std::vector<Failure> FailuresOf(const Case& test_case, const Outcome& outcome);

}  // namespace tensorsift::judge

#endif  // TENSORSIFT_FUZZ_JUDGE_OUTCOME_H_
