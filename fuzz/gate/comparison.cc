#include "fuzz/gate/comparison.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/mma_instruction.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/signature.h"
#include "fuzz/triage/waiver.h"

namespace tensorsift {

namespace {

bool WasAccepted(Verdict verdict) {
  return verdict >= Verdict::kInconclusive && verdict <= Verdict::kPlanned;
}

// On a GPU, neither a pass nor a failure.
bool LeavesOpen(Verdict verdict) {
  return verdict == Verdict::kInconclusive || verdict == Verdict::kPlanned;
}

const CaseFailure* FindAlike(const CaseResult& result, const Ruling& ruling) {
  const auto found =
      std::ranges::find_if(result.failures, [&](const CaseFailure& failure) {
        return FailAlike(failure.ruling, ruling);
      });
  return found == result.failures.end() ? nullptr : &*found;
}

// A known issue's title says more than a signature, on whatever version.
std::string CauseOf(const CaseResult& result, const CaseFailure& failure,
                    const KnownIssues& issues) {
  const Topology topology(result.test_case.graph);
  if (Validate(topology)) return failure.ruling.signature;
  const bool on_mlir =
      !failure.plans.empty() && IsMlirStage(failure.plans.front());
  for (const KnownIssue* issue :
       IssuesOf(topology, issues, on_mlir ? Target::kMlir : Target::kCudnn)) {
    const bool alike =
        std::ranges::any_of(issue->seen, [&](const Sighting& sighting) {
          return std::ranges::count(sighting.verdicts,
                                    Name(failure.ruling.verdict)) > 0;
        });
    const bool covers = std::ranges::all_of(
        failure.plans,
        [&](const std::string& plan) { return issue->Covers(plan); });
    if (alike && covers)
      return absl::StrCat("like ", issue->id, ": ", issue->title);
  }
  return failure.ruling.signature;
}

std::pair<Change, std::string> Classify(const CaseResult& now,
                                        const CaseFailure& failure,
                                        const CaseResult* before,
                                        const Environment& environment,
                                        const KnownIssues& issues) {
  if (before != nullptr) {
    if (WasAccepted(before->verdict))
      return {Change::kNew, absl::StrCat("the baseline's verdict was ",
                                         Name(before->verdict))};
    for (const std::string& plan : failure.plans) {
      if (std::ranges::count(before->passing_plans, plan) > 0)
        return {Change::kNew,
                absl::StrCat("plan ", plan, " passed on the baseline")};
    }
    if (FindAlike(*before, failure.ruling) != nullptr)
      return {Change::kKnown, "it fails on the baseline too"};
  }
  if (const KnownIssue* issue =
          FindWaiver(now.test_case.graph, failure.ruling, environment.cudnn,
                     issues, environment.mlir, failure.plans))
    return {Change::kKnown, "known issue " + issue->id};
  return {
      Change::kNew,
      before == nullptr
          ? "no known issue was seen to fail so on this version"
          : absl::StrCat("the baseline's verdict was ", Name(before->verdict))};
}

std::map<uint64_t, const CaseResult*> ByKey(const Results* results) {
  std::map<uint64_t, const CaseResult*> cases;
  if (results == nullptr) return cases;
  for (const CaseResult& result : results->cases) {
    if (result.verdict != Verdict::kHarnessError) cases[result.Key()] = &result;
  }
  return cases;
}

// Unreduced cases have incidental traits, so each takes the shortest signature
// that explains its own.
void FoldCauses(std::vector<Remark>& remarks) {
  std::set<std::string> signatures;
  for (const Remark& remark : remarks) {
    if (remark.cause == remark.ruling.signature)
      signatures.insert(remark.cause);
  }
  for (Remark& remark : remarks) {
    if (remark.cause != remark.ruling.signature) continue;
    for (const std::string& signature : signatures) {
      if (signature.size() < remark.cause.size() &&
          Explains(signature, remark.ruling.signature))
        remark.cause = signature;
    }
  }
}

}  // namespace

std::vector<Remark> CompareResults(const Results& candidate,
                                   const Results* baseline,
                                   const KnownIssues& issues) {
  const std::map<uint64_t, const CaseResult*> earlier = ByKey(baseline);
  std::vector<Remark> remarks;
  for (size_t index = 0; index < candidate.cases.size(); ++index) {
    const CaseResult& now = candidate.cases[index];
    const auto found = earlier.find(now.Key());
    const CaseResult* before = found == earlier.end() ? nullptr : found->second;
    for (const CaseFailure& failure : now.failures) {
      const auto [change, why] =
          Classify(now, failure, before, candidate.environment, issues);
      remarks.push_back(
          {change, index, failure.ruling, CauseOf(now, failure, issues), why});
    }
    if (before == nullptr || now.verdict == Verdict::kHarnessError) continue;
    if (!candidate.environment.gpu.empty() && LeavesOpen(now.verdict) &&
        before->verdict <= Verdict::kPass && !LeavesOpen(before->verdict)) {
      remarks.push_back(
          {Change::kUnchecked,
           index,
           {now.verdict, now.reason},
           FamiliesOf(now.test_case.graph),
           absl::StrCat("the baseline's verdict was ", Name(before->verdict))});
      continue;
    }
    for (const CaseFailure& failure : before->failures) {
      // A case that now crashes sooner has not been mended.
      if (now.failures.empty())
        remarks.push_back(
            {Change::kFixed, index, failure.ruling,
             CauseOf(now, failure, issues),
             absl::StrCat("the verdict is now ", Name(now.verdict))});
    }
    if ((WasAccepted(before->verdict) || !before->passing_plans.empty()) &&
        now.verdict >= Verdict::kUnsupported) {
      remarks.push_back({Change::kLostSupport,
                         index,
                         {now.verdict, now.reason},
                         FamiliesOf(now.test_case.graph),
                         "the baseline had a plan for it"});
    }
  }
  FoldCauses(remarks);
  return remarks;
}

absl::Status CheckConclusive(const Results& candidate, const Results* baseline,
                             const std::vector<Remark>& remarks,
                             bool is_shard) {
  // The generated suite gets about half; much less means that cuDNN lacks a
  // part.
  constexpr int kCasesPerExercised = 4;
  const bool has_gpu = !candidate.environment.gpu.empty();
  for (const Results* results : {&candidate, baseline}) {
    if (results == nullptr) continue;
    const auto broken = std::ranges::find(
        results->cases, Verdict::kHarnessError, &CaseResult::verdict);
    if (broken != results->cases.end())
      return absl::InternalError(
          absl::StrCat("the harness failed on ", broken->name, " with cuDNN ",
                       results->environment.cudnn, ": ", broken->reason));
  }
  const auto exercised =
      std::ranges::count_if(
          candidate.cases,
          [&](const CaseResult& result) {
            return IsFinding(result.verdict) ||
                   result.verdict ==
                       (has_gpu ? Verdict::kPass : Verdict::kPlanned);
          }) +
      std::ranges::count(remarks, Change::kLostSupport, &Remark::change);
  if (!is_shard && (exercised == 0 || exercised * kCasesPerExercised <
                                          std::ssize(candidate.cases))) {
    return absl::InternalError(absl::StrCat(
        "too few cases were ", has_gpu ? "executed and checked: " : "planned: ",
        exercised, " of ", candidate.cases.size()));
  }
  const std::map<uint64_t, const CaseResult*> earlier = ByKey(baseline);
  if (baseline != nullptr && !candidate.cases.empty() &&
      std::ranges::none_of(candidate.cases, [&](const CaseResult& result) {
        return earlier.contains(result.Key());
      })) {
    return absl::InternalError("the baseline has none of these cases");
  }
  return absl::OkStatus();
}

}  // namespace tensorsift
