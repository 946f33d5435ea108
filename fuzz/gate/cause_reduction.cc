// Runs triage on the causes side by side, and regroups the diffs.

#include "fuzz/gate/cause_reduction.h"

#include <algorithm>
#include <future>
#include <ranges>
#include <set>

#include <absl/functional/function_ref.h>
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

// Findings with one ID count as one bug in any case, since they share a folder.
bool AreOneBug(const triage::Finding& a, const triage::Finding& b) {
  if (a.Id() == b.Id()) return true;
  if (!a.known_issue.empty() && !b.known_issue.empty())
    return a.known_issue == b.known_issue;
  const match::Fingerprint first = a.TakeFingerprint();
  const match::Fingerprint second = b.TakeFingerprint();
  return std::max(match::Compare(first, {{second}}).strength,
                  match::Compare(second, {{first}}).strength) >=
         match::Strength::kLikely;
}

// Returns the cause that a reduced finding of the cause `key` belongs to.
std::string CauseOfReduced(const std::string& key,
                           const triage::Finding& finding, const GateRun& run) {
  for (const auto& [other_key, triaged] : run.reduced) {
    if (AreOneBug(finding, triaged.finding)) return other_key;
  }
  return finding.known_issue.empty()
             ? key
             : CauseOfIssue(finding.known_issue, finding.known_title);
}

// Keeps the shrunk finding of the cause `key`, which takes over each other
// cause that it now turns out to repeat.
void KeepShrunk(const std::string& key, const triage::TriageResult& triaged,
                GateRun& run) {
  std::erase_if(run.reduced, [&](const auto& entry) {
    if (entry.first != key && !AreOneBug(triaged.finding, entry.second.finding))
      return false;
    for (CaseDiff& diff : run.diffs) {
      if (diff.change == Change::kNew && diff.cause == entry.first)
        diff.cause = key;
    }
    return true;
  });
  run.reduced.emplace(key, triaged);
}

// Adds the reduced finding of the cause `key`, and gives its cause to each
// unreduced failure that is likely a repeat of it.
void AddReduced(const std::string& key, const triage::TriageResult& triaged,
                GateRun& run) {
  const triage::Finding& finding = triaged.finding;
  const std::string joined = CauseOfReduced(key, finding, run);
  run.reduced.try_emplace(joined, triaged);
  const match::Bug bug{{finding.TakeFingerprint()}};
  for (CaseDiff& diff : run.diffs) {
    if (diff.change != Change::kNew) continue;
    if (diff.cause == key ||
        (finding.is_confirmed_and_reduced() &&
         !run.reduced.contains(diff.cause) &&
         match::Compare(RawFindingOf(diff, run.results).TakeFingerprint(), bug)
                 .strength >= match::Strength::kLikely))
      diff.cause = joined;
  }
}

using Task =
    std::pair<Cause, std::future<absl::StatusOr<triage::TriageResult>>>;

// Waits for the tasks, and hands each result to `take`.
void Collect(
    const char* name, std::vector<Task>& tasks, GateRun& run,
    sys::Progress& progress,
    absl::FunctionRef<void(const std::string&, const triage::TriageResult&)>
        take) {
  if (tasks.empty()) return;
  const sys::Progress::Stage stage =
      progress.AddStage(name, "causes", std::vector<double>(tasks.size(), 1));
  for (size_t i = 0; i < tasks.size(); ++i) {
    auto& [cause, task] = tasks[i];
    const absl::StatusOr<triage::TriageResult> triaged = task.get();
    if (!triaged.ok()) {
      run.notes.push_back(absl::StrCat("Not reduced: ", cause.title, ": ",
                                       triaged.status().message()));
    } else if (std::ranges::count(run.diffs, cause.key, &CaseDiff::cause) > 0) {
      take(cause.key, *triaged);
    }
    stage.Finish(i);
  }
}

std::vector<Cause> CausesNow(const GateRun& run) {
  return CausesOf(run.diffs, run.results, run.baseline_or_null(), run.reduced);
}

}  // namespace

void ReduceCauses(int count, int jobs, triage::TriageOptions options,
                  GateRun& run, sys::Progress& progress) {
  constexpr int kRounds = 3;
  if (count == 0) return;
  options.reduction_time_limit = absl::Seconds(15);
  options.compares_known_issues = true;
  std::set<std::string> tried;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Task> tasks;
    for (const Cause& cause : CausesNow(run)) {
      if (std::ssize(tasks) == std::max(count, jobs)) break;
      if (const std::optional<triage::Finding> raw =
              FindingToReduce(cause, run);
          raw && !run.reduced.contains(cause.key) &&
          tried.insert(cause.key).second)
        tasks.emplace_back(cause, std::async(std::launch::async, triage::Group,
                                             *raw, options));
    }
    Collect("reducing", tasks, run, progress,
            [&](const std::string& key, const triage::TriageResult& triaged) {
              AddReduced(key, triaged, run);
            });
  }
  options.deadline = sys::MonotonicNow() + absl::Seconds(90);
  std::vector<Task> tasks;
  const std::vector<Cause> causes = CausesNow(run);
  for (const Cause& cause : causes | std::views::take(count)) {
    if (const auto grouped = run.reduced.find(cause.key);
        grouped != run.reduced.end())
      tasks.emplace_back(cause,
                         std::async(std::launch::async, triage::FinishWithFiles,
                                    grouped->second, options));
  }
  Collect("shrinking", tasks, run, progress,
          [&](const std::string& key, const triage::TriageResult& triaged) {
            KeepShrunk(key, triaged, run);
          });
}

}  // namespace tensorsift::gate
