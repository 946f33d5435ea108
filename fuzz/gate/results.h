#ifndef TENSORSIFT_FUZZ_GATE_RESULTS_H_
#define TENSORSIFT_FUZZ_GATE_RESULTS_H_

// What one cuDNN made of the gate's cases, which `gate --save` stores.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/engine.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/judge/timing.h"

namespace tensorsift {

enum class Origin : uint8_t { kCorpus, kSuite, kUser };
template <>
inline constexpr auto kEnumNames<Origin> =
    std::to_array<absl::string_view>({"corpus", "suite", "user"});

// The choices of `gate --plans`.
enum class GatePlans : uint8_t { kUsed, kFirst, kAll };
template <>
inline constexpr auto kEnumNames<GatePlans> =
    std::to_array<absl::string_view>({"used", "first", "all"});

// How badly one plan fails.
struct Harm {
  Verdict verdict = Verdict::kMismatch;
  int64_t wrong_elements = 0;  // 0 if they were not counted.
  bool is_slight = false;      // The errors are the size of rounding.

  // For two failures that are alike. Wrong values get worse when they become a
  // stray write or a fault, outgrow rounding, or spread sixteenfold.
  bool IsWorseThan(const Harm& other) const;
  std::string ToString() const;
};

// One way in which a case fails.
struct CaseFailure {
  Diagnosis diagnosis;
  std::vector<std::string> plans;  // None when planning fails.
  // In how many of so many runs it showed.
  int shown = 1;
  int tried = 1;
  // By plan. Older files have the first plan's alone.
  std::map<std::string, Harm> harms;

  bool ComesAndGoes() const { return shown < tried; }
};

struct PlanCost {
  int64_t workspace_bytes = 0;
  std::optional<PlanTime> time;
};

struct CaseResult {
  std::string name;
  Origin origin = Origin::kSuite;
  Case test_case;
  Verdict verdict = Verdict::kHarnessError;
  std::string reason = "not run";
  int64_t runs = 0;
  std::vector<std::string> passing_plans;
  std::vector<CaseFailure> failures;
  bool sampled = false;
  // Without a choice, the origin and the case's `run.plan` say which plans run.
  std::optional<GatePlans> plans;
  std::string default_plan;  // Empty if it did not run, and in older files.
  std::vector<std::string> warnings;  // Of the user's own cases.
  // Older files have nothing of what follows, and no default plan.
  bool has_plan_details = true;
  std::vector<std::string> inconclusive_plans;
  std::vector<std::string> unexecuted_plans;
  // Of the plans that a program would run, if they ran without a failure.
  std::map<std::string, PlanCost> costs;

  void Record(const Outcome& outcome);
  // Whether the plan was built, and so could be chosen by a program.
  bool HasBuilt(const std::string& plan) const;
  // Whether it is the default, or the case names it.
  bool WouldRun(const std::string& plan) const;
  // The failure of this kind that `plan` has, or planning if that is empty.
  // Null if there is none.
  const CaseFailure* FailureOf(const std::string& plan,
                               const Diagnosis& like) const;
  // The same for the same graph, data and way of running, whatever the name,
  // the `used` and the choice of plans.
  uint64_t Key() const;
};

struct Results {
  Environment environment;
  std::vector<CaseResult> cases;
};

// Finds a case's result among those of another run, which must outlive it.
class ResultIndex {
 public:
  // `results` may be null.
  explicit ResultIndex(const Results* results);

  // Null if there is none. Among equal cases it prefers that of the same name.
  const CaseResult* Find(const CaseResult& result) const;

 private:
  std::multimap<uint64_t, const CaseResult*> by_key_;
};

// It holds the cases too, so it outlives any change to the generators.
std::string FormatResults(const Results& results);
absl::StatusOr<Results> ParseResults(absl::string_view text);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GATE_RESULTS_H_
