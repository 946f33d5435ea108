// The state and the main loop body that the libFuzzer targets share: making the
// next case, judging it, and reporting the result.

#ifndef TENSORSIFT_FUZZ_TARGETS_SESSION_H_
#define TENSORSIFT_FUZZ_TARGETS_SESSION_H_

#include <bitset>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/executor.h"
#include "fuzz/generate/rng.h"
#include "fuzz/judge/judge.h"
#include "fuzz/store/case_report.h"
#include "fuzz/system/channel.h"
#include "fuzz/targets/features.h"
#include "fuzz/targets/feedback.h"
#include "fuzz/targets/repeated_failures.h"
#include "fuzz/targets/steering.h"
#include "fuzz/worker/client.h"

namespace tensorsift::targets {

// tensorsift's own flags of a libFuzzer target. They begin with two dashes,
// which makes libFuzzer ignore them.
struct TargetFlags {
  std::vector<generate::Focus> focuses;
  worker::WorkerOptions worker;
  bool guarded = false;
  bool from_scratch = false;
  bool unguided = false;
  std::vector<sys::Path> known_issue_files;
  bool needs_gpu = false;
  bool only_mlir = false;  // Whether fuzz_differential was started as fuzz_mma.
  // Whether a campaign started this process, and gets a report of every case.
  bool supervised = false;
  // The file in which all jobs record their time (see Steering).
  sys::Path ledger;
  sys::Path shared_counts;  // The file behind SharedCounts.
  // A folder of valid cases. If set, every new case derives from one of them.
  sys::Path around;
  // The engines to favour, as judge::EngineKeyOf names them.
  std::set<std::string> new_engines;
};

// Everything that one libFuzzer process keeps between cases.
class Session {
 public:
  // Returns the process's one session. It is global because libFuzzer's entry
  // points have no other place for state.
  static Session& Get();

  explicit Session(TargetFlags flags);

  const TargetFlags& flags() const { return flags_; }

  // Restricts new cases to mma ops for MLIR, for the target that tests that
  // library.
  void GenerateOnlyMlirCases();
  // Makes Test pass most valid graphs only to `lower`, without judging them.
  // This is for the target that has cudnn-frontend in its own process.
  void OnlyLowerMostGraphsWith(absl::Status (*lower)(const Graph&)) {
    lower_ = lower;
  }

  // Returns the next case to test: a follow-up, a mutant of `input`, or a new
  // case. With `second_input`, it tries a crossover of the two inputs instead
  // of a mutant or a new case, and may return nothing.
  std::optional<Case> MakeNextCase(
      generate::Rng& rng, absl::string_view input,
      std::optional<absl::string_view> second_input);

  // Judges the input and reports the result. Without a supervising campaign, a
  // failure aborts the process so that libFuzzer saves the case. `worker` is
  // the same object as the executor if that runs in another process, and null
  // otherwise. Returns the value for LLVMFuzzerTestOneInput.
  int Test(Executor& executor, absl::string_view input,
           worker::WorkerClient* worker);

  // Runs `check`, and accounts for it as one case. This is for the target that
  // tests no library.
  void RunSelfCheck(const std::function<void()>& check);

 private:
  // Returns a mutant of `input` or a new case, in the category.
  Case Draw(generate::Rng& rng, absl::string_view input,
            const GraphCategory& category);
  double ChanceToMutate(absl::string_view parent) const;
  // Returns a mutant of one of the user's cases, or of `input`.
  Case DrawAround(generate::Rng& rng, absl::string_view input) const;
  absl::StatusOr<Case> Parse(absl::string_view text) const;
  // Whether a known issue affects the case on every engine and with any data.
  bool IsKnownToFail(const Case& test_case) const;
  // Whether it is enough to lower the case, without planning or running it.
  bool MayStopAfterLowering(const Case& test_case,
                            const Environment& environment) const;
  bool IsOnNewEngine(const Case& test_case, absl::string_view plan) const;
  judge::PlanChoice PlansFor(const Case& test_case) const;
  // Judges a large graph on its default plan and a few others.
  judge::Outcome JudgeLarge(Executor& executor, Case test_case,
                            judge::JudgeOptions options) const;
  void OnlyLower(const Graph& graph);
  // Attaches the recently run cases to each failure whose signature is new,
  // since the failure may depend on them. Then updates that history with this
  // case.
  void KeepHistory(const Case& test_case, store::CaseReport& report);
  void Send(const sys::Message& message);

  TargetFlags flags_;
  Steering steering_;
  Feedback feedback_;
  sys::Channel supervisor_;
  KnownIssues known_issues_;
  RepeatedFailures repeated_{flags_.shared_counts, known_issues_};
  // The user's cases from the folder `flags_.around`.
  std::vector<Case> originals_;
  Version cudnn_{};
  // Whether known_issues_ has been narrowed to the platform under test.
  bool issues_are_narrowed_ = false;
  bool has_gpu_ = false;
  bool only_mlir_ = false;
  absl::Status (*lower_)(const Graph&) = nullptr;
  // The time spent on cases that could stop after lowering: on those that did,
  // and on those that went further.
  absl::Duration time_lowering_;
  absl::Duration time_past_lowering_;
  std::bitset<kFeatureCount> reached_;
  std::string last_text_;
  absl::StatusOr<Case> last_case_;
  std::deque<Case> history_;
  std::set<std::string> signatures_;
  // Hashes of the inputs that the library did not support.
  std::set<uint64_t> declined_;
};

// Replaces the case in `data` with a mutated or new one, and returns its size.
// This is the targets' LLVMFuzzerCustomMutator, for one that wraps it in its
// own.
size_t MutateCase(uint8_t* data, size_t size, size_t max_size, unsigned seed);

// Prints the status's message, and ends the process with exit code 3.
[[noreturn]] void ExitWithError(const absl::Status& status);

inline absl::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_SESSION_H_
