// The results of running the gate's cases on one cuDNN, and the file that `gate
// --save` stores them in.

#ifndef TENSORSIFT_FUZZ_GATE_RESULTS_H_
#define TENSORSIFT_FUZZ_GATE_RESULTS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/executor.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/timing.h"

namespace tensorsift::gate {

// Where a case of the gate comes from: the shipped corpus, the generated suite,
// or the user's own files.
enum class Origin : uint8_t { kCorpus, kSuite, kUser };
constexpr auto EnumNames(Origin /*unused*/) {
  return std::to_array<absl::string_view>({"corpus", "suite", "user"});
}

// The choices of `gate --plans`.
enum class GatePlans : uint8_t { kUsed, kFirst, kAll };
constexpr auto EnumNames(GatePlans /*unused*/) {
  return std::to_array<absl::string_view>({"used", "first", "all"});
}

// How badly one plan fails. The gate compares it with the baseline's to see
// whether an old failure has got worse.
struct Harm {
  Verdict verdict = Verdict::kMismatch;
  int64_t wrong_elements = 0;  // 0 if the wrong elements were not counted.
  bool is_slight = false;      // The errors are the size of rounding.
  // The output that is wrong, and the data on which the plan failed. Both are
  // empty in results that an older release saved.
  std::string output;
  std::optional<Pattern> pattern;

  // Compares two failures of the same kind. Wrong values count as worse when
  // they become a stray write or a fault, outgrow rounding errors, or spread to
  // sixteen times as many elements of one output on the same data.
  bool IsWorseThan(const Harm& other) const;
  std::string ToString() const;
};

// One way in which a case fails, with the plans that fail in that way.
struct CaseFailure {
  judge::Diagnosis diagnosis;
  std::vector<std::string> plans;  // Empty when planning itself fails.
  // The failure appeared in `shown` of the `tried` runs of the case.
  int shown = 1;
  int tried = 1;
  // Keyed by the plan's name. Results that older releases saved have an entry
  // for the first plan only.
  std::map<std::string, Harm> harms;

  bool ComesAndGoes() const { return shown < tried; }
  // Returns `plans`, or the single name "" for a failure of planning.
  std::vector<std::string> PlansOrPlanning() const {
    return plans.empty() ? std::vector<std::string>{""} : plans;
  }
};

// The memory and the time that one plan needs.
struct PlanCost {
  int64_t workspace_bytes = 0;
  // Empty if the plan was not timed.
  std::optional<judge::PlanTime> time;
  // The sum of its kernels' durations. Also empty if CUPTI was missing.
  std::optional<judge::PlanTime> kernel_time;
};

// Whether one of `plans` has the same engine as `plan`.
bool HasEngineOf(const std::vector<std::string>& plans,
                 const std::string& plan);

// A case of the gate and, once it has run, what became of it and its plans.
struct CaseResult {
  std::string name;
  Origin origin = Origin::kSuite;
  Case test_case;
  Verdict verdict = Verdict::kHarnessError;
  std::string reason = "not run";
  int64_t runs = 0;  // How many executions of its plans were checked.
  std::vector<std::string> passing_plans;
  std::vector<CaseFailure> failures;
  // The choice of `gate --plans`. Without one, the origin and the case's
  // `run.plan` decide which plans run.
  std::optional<GatePlans> plans;
  // The plan that cuDNN chooses by itself, or "" if that plan was not tried. It
  // has no value in results saved by a release that did not record it.
  std::optional<std::string> default_plan = "";
  std::vector<std::string> warnings;  // Kept for the user's own cases only.
  std::vector<std::string> inconclusive_plans;
  // The plans that were built and not executed. It has no value in results
  // saved by a release that recorded only the plans that it executed, and so
  // also left out those that failed to compile.
  std::optional<std::vector<std::string>> unexecuted_plans =
      std::vector<std::string>();
  // False if, for want of a GPU, some plan's kernel was not put to the
  // compiler.
  bool all_compiled = true;
  // The cost of each plan that a program would run (see WouldRun) and that ran
  // without a failure. For an observed program, that of each kept plan that ran
  // to its end.
  std::map<std::string, PlanCost> costs;
  Api api = Api::kGraphApi;  // The API that offered the plans.
  // What the program was seen to run on this very library. If it is set,
  // exactly the plans in the case's `used` run, and nothing is guessed.
  std::optional<importer::PlanUse> observed;

  // Replaces the results with those of `outcome`, and keeps the case.
  void Record(const judge::Outcome& outcome);
  // Returns a failure of the case on these plans, set to the first of them. The
  // name "" stands for planning.
  judge::Failure AsFailure(const judge::Diagnosis& diagnosis,
                           const std::vector<std::string>& failing_plans) const;
  // Whether the plan was built, and so could be chosen by a program.
  bool HasBuilt(const std::string& plan) const;
  // Whether a program that lacks its plan would get the default one. A legacy
  // call names its algorithm, and an observed program has shown its plan.
  bool FallsBackToDefault() const;
  // Returns the plans that the program cannot do without, and that were asked
  // for and did not build.
  std::vector<std::string> MissingPlans() const;
  // Whether a program would run the plan: the case names it in `run.plan` or
  // `used`, or it is the default plan and a program may fall back to that.
  bool WouldRun(const std::string& plan) const;
  // Whether the program was seen to use the results of the plan.
  bool IsKept(const std::string& plan) const {
    return observed && observed->kept.contains(plan);
  }
  // Returns the failure of `plan` that is of the same kind as `like`, or null.
  // An empty `plan` asks for a failure of planning.
  const CaseFailure* FailureOf(const std::string& plan,
                               const judge::Diagnosis& like) const;
  // Returns a hash of the case's graph, data and `run`, which identifies the
  // case across runs. Its name, its `used` plans and the choice of plans do not
  // count.
  uint64_t Key() const;
};

// What a program was seen to do on one library, apart from its cases.
struct ProgramRun {
  int64_t graphs = 0;  // The distinct graphs that it executed.
  int64_t built_plans = 0;
  double build_seconds = 0;
  std::string frontend;  // The version of its own frontend. May be empty.
};

// The results of all cases on one library.
struct Results {
  Environment environment;
  std::vector<CaseResult> cases;
  // Set if the program was observed on this library.
  std::optional<ProgramRun> program;
};

// Looks up cases by CaseResult::Key among the results of another run, which
// must outlive the index. Cases with a harness error are left out.
class ResultIndex {
 public:
  // Null `results` give an empty index.
  explicit ResultIndex(const Results* results);

  // Returns the other run's result for the same case, or null. If several have
  // the same key, the one with the same name is preferred.
  const CaseResult* Find(const CaseResult& result) const;

 private:
  std::multimap<uint64_t, const CaseResult*> by_key_;
};

// Converts results to and from the saved file. The file holds the cases
// themselves, so it stays usable when the generators change.
std::string FormatResults(const Results& results);
absl::StatusOr<Results> ParseResults(absl::string_view text);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_RESULTS_H_
