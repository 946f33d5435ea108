#ifndef TENSORSIFT_FUZZ_TARGETS_SESSION_H_
#define TENSORSIFT_FUZZ_TARGETS_SESSION_H_

// What the libFuzzer targets share.

#include <bitset>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/engine.h"
#include "fuzz/generate/rng.h"
#include "fuzz/judge/judge.h"
#include "fuzz/store/case_report.h"
#include "fuzz/system/channel.h"
#include "fuzz/targets/features.h"
#include "fuzz/targets/feedback.h"
#include "fuzz/targets/repeated_failures.h"
#include "fuzz/targets/steering.h"
#include "fuzz/worker/client.h"

namespace tensorsift {

// Our flags have two dashes, which makes libFuzzer leave them alone.
struct TargetFlags {
  std::vector<Focus> focuses;
  WorkerOptions worker;
  bool guarded = false;
  bool from_scratch = false;
  bool unguided = false;
  std::vector<Path> known_issue_files;
  bool needs_gpu = false;
  bool supervised = false;  // By a campaign, which hears of every case.
  Path ledger;
  Path shared_counts;
  Path around;  // A folder of valid cases, which are then all that is mutated.
};

class Session {
 public:
  // The process's own. libFuzzer's entry points have no other place for state.
  static Session& Get();

  explicit Session(TargetFlags flags);

  const TargetFlags& flags() const { return flags_; }

  // For a target whose engine is MLIR's: it breeds no other cases.
  void KeepToMlir();
  // For a target that holds the frontend: most valid graphs get this in place
  // of a verdict.
  void StopMostAt(absl::Status (*lower)(const Graph&)) { lower_ = lower; }

  // A child of the input, or a new case. `mate` is for crossover.
  std::optional<Case> Breed(Rng& rng, absl::string_view input,
                            std::optional<absl::string_view> mate);

  // Judges the input and reports on it. Without a supervisor a finding aborts,
  // so that libFuzzer saves the case. `worker` is the engine, if that is in
  // another process. Returns what libFuzzer expects.
  int Test(Engine& engine, absl::string_view input, WorkerClient* worker);

  // For a target that judges nothing: runs `check` as one case.
  void Check(const std::function<void()>& check);

 private:
  Case Draw(Rng& rng, absl::string_view input, const Aim& aim);
  double ChanceToMutate(absl::string_view parent) const;
  Case DrawAround(Rng& rng, absl::string_view input) const;
  absl::StatusOr<Case> Parse(absl::string_view text) const;
  bool IsKnownToFail(const Case& test_case) const;
  // Whether lowering the case, and no more, would do.
  bool MayStopEarly(const Case& test_case,
                    const Environment& environment) const;
  PlanChoice PlansFor(const Case& test_case) const;
  // Judges a large graph on its default plan and a few others.
  Outcome JudgeLarge(Engine& engine, Case test_case,
                     JudgeOptions options) const;
  void OnlyLower(const Graph& graph);
  // Adds the cases before it to a failure of a new kind, and remembers this
  // one.
  void KeepHistory(const Case& test_case, CaseReport& report);
  void Send(const Message& message);

  TargetFlags flags_;
  Steering steering_;
  Feedback feedback_;
  Channel supervisor_;
  KnownIssues known_issues_;
  RepeatedFailures repeated_{flags_.shared_counts, known_issues_};
  std::vector<Case> originals_;
  Version cudnn_{};
  bool knows_its_library_ = false;  // Whether the issues are narrowed to it.
  bool has_gpu_ = false;
  bool only_mlir_ = false;
  absl::Status (*lower_)(const Graph&) = nullptr;
  absl::Duration time_lowering_;
  absl::Duration time_beyond_;
  std::bitset<kFeatureCount> reached_;
  std::string last_text_;
  absl::StatusOr<Case> last_case_;
  std::deque<Case> history_;
  std::set<std::string> signatures_;
  std::set<uint64_t> declined_;  // Hashes of inputs.
};

// Ends the process with exit code 3.
[[noreturn]] void GiveUp(const absl::Status& status);

inline absl::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_TARGETS_SESSION_H_
