// Runs triage on the causes side by side, and regroups the diffs.

#include "fuzz/gate/cause_reduction.h"

#include <algorithm>
#include <utility>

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

std::vector<Cause> CausesNow(const GateRun& run) {
  return CausesOf(run.diffs, run.results, run.baseline_or_null(), run.reduced);
}

}  // namespace

CauseReductions::CauseReductions(int to_shrink, int to_reduce,
                                 triage::TriageOptions options)
    : to_shrink_(to_shrink),
      to_reduce_(to_reduce),
      options_(std::move(options)) {
  options_.reduction_time_limit = absl::Seconds(15);
  options_.compares_known_issues = true;
}

bool CauseReductions::Reduction::IsOf(const CaseDiff& diff,
                                      const GateRun& run) const {
  return diff.change == Change::kNew &&
         diff.diagnosis.signature.text == signature &&
         run.results.cases[diff.index].name == case_name;
}

auto* CauseReductions::Find(auto& reductions, const Cause& cause,
                            const GateRun& run) {
  for (const size_t diff : cause.diffs) {
    for (auto& reduction : reductions) {
      if (reduction.IsOf(run.diffs[diff], run)) return &reduction;
    }
  }
  return decltype(&reductions.front())();
}

void CauseReductions::Start(const GateRun& run,
                            const std::set<size_t>& unsettled, int most) {
  // A cause is shrunk only when no worse one may still turn out to be its bug.
  bool is_rank_settled = unsettled.empty();
  int rank = 0;
  for (const Cause& cause : CausesNow(run)) {
    const std::optional<triage::Finding> raw = FindingToReduce(cause, run);
    if (!raw || most <= 0) continue;
    const bool is_among_worst = rank++ < to_shrink_;
    const CaseDiff& worst = run.diffs[cause.diffs.front()];
    const auto reduced = run.reduced.find(cause.key);
    Reduction* reduction = Find(reductions_, cause, run);
    if (reduction == nullptr) {
      is_rank_settled = false;
      if (unsettled.contains(worst.index) ||
          (!is_among_worst && std::ssize(reductions_) >= to_reduce_))
        continue;
      reductions_.push_back(
          {run.results.cases[worst.index].name, worst.diagnosis.signature.text,
           cause.title, Task([=, this] { return Group(*raw, options_); })});
      --most;
    } else if (reduction->grouping.is_running()) {
      is_rank_settled = false;
    } else if (is_among_worst && is_rank_settled && !reduction->shrinking &&
               reduced != run.reduced.end() &&
               reduced->second.finding.stage != triage::Stage::kDone) {
      reduction->shrinking.emplace(
          [grouped = reduced->second, options = options_]() mutable {
            options.deadline = sys::MonotonicNow() + absl::Seconds(90);
            return FinishWithFiles(grouped, options);
          });
      --most;
    }
  }
}

bool CauseReductions::Poll() {
  return std::ranges::count_if(reductions_, [](Reduction& reduction) {
           return reduction.shrinking ? reduction.shrinking->Poll()
                                      : reduction.grouping.Poll();
         }) > 0;
}

int CauseReductions::running() const {
  return static_cast<int>(
      std::ranges::count_if(reductions_, [](const Reduction& reduction) {
        return reduction.latest().is_running();
      }));
}

void CauseReductions::ApplyTo(GateRun& run) const {
  run.reduced.clear();
  if (reductions_.empty()) return;
  for (const Cause& cause : CausesNow(run)) {
    const Reduction* reduction = Find(reductions_, cause, run);
    // A worse cause may have taken over all of this one's failures by now.
    if (reduction != nullptr && reduction->grouping.value() != nullptr &&
        std::ranges::count(run.diffs, cause.key, &CaseDiff::cause) > 0)
      AddReduced(cause.key, *reduction->grouping.value(), run);
  }
  for (const Cause& cause : CausesNow(run)) {
    const Reduction* reduction = Find(reductions_, cause, run);
    if (reduction != nullptr && reduction->shrinking &&
        reduction->shrinking->value() != nullptr &&
        run.reduced.contains(cause.key))
      KeepShrunk(cause.key, *reduction->shrinking->value(), run);
  }
}

std::vector<std::string> CauseReductions::Notes() const {
  std::vector<std::string> notes;
  for (const Reduction& reduction : reductions_) {
    const absl::Status status = reduction.latest().status();
    if (!status.ok())
      notes.push_back(absl::StrCat("Not reduced: ", reduction.title, ": ",
                                   status.message()));
  }
  return notes;
}

}  // namespace tensorsift::gate
