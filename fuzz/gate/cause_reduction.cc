// Runs triage on the first causes side by side, and regroups the diffs.

#include "fuzz/gate/cause_reduction.h"

#include <algorithm>
#include <future>
#include <ranges>
#include <set>

#include <absl/strings/str_cat.h>

#include "fuzz/judge/library_spec.h"
#include "fuzz/system/clock.h"

namespace tensorsift::gate {

namespace {

// Returns the finding to reduce for the cause, if it has one. A program's own
// values are private, and never enter a finding.
std::optional<triage::Finding> FindingToReduce(const Cause& cause,
                                               const GateRun& run) {
  const CaseDiff& diff = run.diffs[cause.diffs.front()];
  const CaseResult& now = run.results.cases[diff.index];
  if (diff.change != Change::kNew || !now.test_case.data.values_file.empty())
    return std::nullopt;
  triage::Finding raw = RawFindingOf(diff, run.results);
  raw.count = std::ssize(cause.diffs);
  // A saved baseline cannot run the reduced case, but it has run this one.
  const CaseResult* before = ResultIndex(run.baseline_or_null()).Find(now);
  if (before != nullptr && before->verdict == Verdict::kPass)
    raw.on_baseline = {
        judge::LibrarySpecOf(raw.failure).release(run.baseline->environment),
        Verdict::kPass, /*is_of_earlier_form=*/true};
  return raw;
}

// Adds the reduced finding of the cause `key`, or joins that cause to an
// earlier one that was reduced to the same.
void AddReduced(const std::string& key, const triage::TriageResult& triaged,
                GateRun& run) {
  const Signature signature = triaged.finding.parsed_signature();
  const auto same =
      std::ranges::find(run.reduced, signature, [](const auto& entry) {
        return entry.second.finding.parsed_signature();
      });
  const std::string joined = same == run.reduced.end() ? key : same->first;
  const bool explains_others = triaged.finding.is_confirmed_and_reduced();
  run.reduced.try_emplace(joined, triaged);
  for (CaseDiff& diff : run.diffs) {
    if (diff.change != Change::kNew) continue;
    if (diff.cause == key ||
        (explains_others && !run.reduced.contains(diff.cause) &&
         signature.Explains(diff.diagnosis.signature)))
      diff.cause = joined;
  }
}

}  // namespace

void ReduceWorstCauses(int count, triage::TriageOptions options, GateRun& run,
                       sys::Progress& progress) {
  // A second round fills the places of causes that the first has merged.
  constexpr int kRounds = 2;
  options.reduction_time_limit = absl::Seconds(15);
  std::set<std::string> tried;
  for (int round = 0; round < kRounds; ++round) {
    options.deadline = sys::MonotonicNow() + absl::Seconds(90);
    const std::vector<Cause> causes =
        CausesOf(run.diffs, run.results, run.baseline_or_null(), run.reduced);
    std::vector<
        std::pair<Cause, std::future<absl::StatusOr<triage::TriageResult>>>>
        tasks;
    for (const Cause& cause : causes | std::views::take(count)) {
      if (const std::optional<triage::Finding> raw =
              FindingToReduce(cause, run);
          raw && tried.insert(cause.key).second)
        tasks.emplace_back(
            cause, std::async(std::launch::async, triage::GroupAndFinish, *raw,
                              options, [] {}));
    }
    if (tasks.empty()) return;
    const sys::Progress::Stage stage = progress.AddStage(
        "reducing", "causes", std::vector<double>(tasks.size(), 1));
    for (size_t i = 0; i < tasks.size(); ++i) {
      auto& [cause, task] = tasks[i];
      const absl::StatusOr<triage::TriageResult> triaged = task.get();
      if (!triaged.ok()) {
        run.notes.push_back(absl::StrCat("Not reduced: ", cause.title, ": ",
                                         triaged.status().message()));
      } else if (std::ranges::count(run.diffs, cause.key, &CaseDiff::cause) >
                 0) {
        AddReduced(cause.key, *triaged, run);
      }
      stage.Finish(i);
    }
  }
}

}  // namespace tensorsift::gate
