// Turns an executor's errors into diagnoses, and groups a case's failing plans
// into failures.

#include "fuzz/judge/outcome.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "engine/graph/executor.h"
#include "engine/graph/layout.h"
#include "engine/ops/mma_instruction.h"

namespace tensorsift::judge {

namespace {

Diagnosis DiagnoseByCode(const absl::Status& status, Verdict declined) {
  const std::string message(status.message());
  const std::pair<std::string, std::string> lines =
      absl::StrSplit(message, absl::MaxSplits('\n', 1));
  switch (status.code()) {
    case kDeclined:
      return {declined, message};
    case kCrashed:
      return {.verdict = Verdict::kCrash,
              .reason = absl::StrCat("the process died in ", lines.first),
              .log = lines.second,
              .site = lines.first};
    case kHung:
      return {Verdict::kHang, message};
    case kDeviceFault:
      return {Verdict::kDeviceFault, message};
    case kSanitizerReport:
      return {Verdict::kOutOfBounds,
              absl::StrCat("compute-sanitizer: ", lines.first), message};
    default:
      return {Verdict::kHarnessError, lines.first, lines.second};
  }
}

}  // namespace

const oracle::WrongElement& WrongMap::Worst() const {
  return *std::ranges::max_element(first, {},
                                   &oracle::WrongElement::RelativeError);
}

Diagnosis Diagnosis::Of(const absl::Status& status, Verdict declined) {
  Diagnosis diagnosis = DiagnoseByCode(status, declined);
  diagnosis.detail = DetailOf(status);
  return diagnosis;
}

void Diagnosis::NoteOnPlainBuffers(Verdict result) {
  on_plain_buffers = result;
  absl::StrAppend(&reason, "; on plain cudaMalloc buffers: ", Name(result));
}

bool Outcome::all_compiled() const {
  return std::ranges::count(plans, Detail::kNotCompiled,
                            &PlanOutcome::detail) == 0;
}

int64_t Outcome::runs() const {
  int64_t total = 0;
  for (const PlanOutcome& plan : plans) total += plan.runs;
  return total;
}

bool FailAlike(const Diagnosis& a, const Diagnosis& b) {
  return IsFinding(a.verdict) &&
         (a.verdict == b.verdict ||
          (IsWrongKernel(a.verdict) && IsWrongKernel(b.verdict))) &&
         a.site == b.site;
}

bool IsSlightMismatch(const Diagnosis& diagnosis) {
  constexpr double kShare = 1.0 / 64;
  const std::vector<oracle::WrongElement>& wrong = diagnosis.wrong.first;
  return diagnosis.verdict == Verdict::kMismatch && !wrong.empty() &&
         std::ranges::all_of(wrong, [](const oracle::WrongElement& element) {
           const double expected = element.expected.value;
           return !element.unwritten && std::isfinite(expected) &&
                  std::abs(element.actual - expected) <=
                      kShare * std::max(std::abs(expected), 1.0);
         });
}

std::string DescribeWorstError(const Diagnosis& diagnosis) {
  if (diagnosis.wrong.first.empty()) return "";
  return diagnosis.wrong.Worst().DescribeError();
}

void HideValues(Diagnosis& diagnosis) {
  constexpr double kLargestError = 1e6;
  WrongMap& wrong = diagnosis.wrong;
  if (diagnosis.verdict == Verdict::kNondeterministic)
    diagnosis.reason =
        "two runs gave different bits, and the plan has no note that it may "
        "vary";
  if (wrong.first.empty()) return;
  for (oracle::WrongElement& element : wrong.first) {
    // NaN and infinity tell nothing of the inputs, and stay as they are.
    if (std::isfinite(element.actual))
      element.actual = 1 + std::min(element.RelativeError(), kLargestError);
    element.expected = oracle::Bound::Exactly(
        std::isfinite(element.expected.value) ? 1 : element.expected.value);
  }
  diagnosis.reason = absl::StrCat(
      wrong.count, " of ", ElementCount(wrong.dim), " elements of '",
      wrong.tensor, "' are wrong on the program's own values, from ",
      ToString(wrong.first[0].index), " on: ", DescribeWorstError(diagnosis),
      diagnosis.verdict == Verdict::kOutOfBounds
          ? "; and bytes were written in its gaps"
          : "");
}

std::vector<std::string> EnginesFailingLike(
    const Diagnosis& diagnosis, const std::vector<PlanOutcome>& plans) {
  std::vector<std::string> engines;
  for (const PlanOutcome& plan : plans) {
    if (FailAlike(diagnosis, plan) &&
        std::ranges::count(engines, EngineOf(plan.name)) == 0)
      engines.emplace_back(EngineOf(plan.name));
  }
  return engines;
}

std::vector<Failure> FailuresOf(const Case& test_case, const Outcome& outcome) {
  std::vector<Failure> failures;
  for (const PlanOutcome& plan : outcome.plans) {
    const bool repeated =
        std::ranges::any_of(failures, [&](const Failure& failure) {
          return FailAlike(failure.diagnosis, plan);
        });
    if (!IsFinding(plan.verdict) || repeated) continue;
    Failure& failure = failures.emplace_back(
        Failure{test_case, static_cast<const Diagnosis&>(plan), plan.is_default,
                EnginesFailingLike(plan, outcome.plans), plan.numerics});
    failure.failing.data = plan.data;
    failure.failing.run.plan = plan.name;
    // A case may have run on another library than its usual one, for lack of
    // that one. Naming the library makes it reproduce on any host.
    if (LibraryOf(test_case) != plan.library)
      failure.failing.library = plan.library;
  }
  if (failures.empty() && IsFinding(outcome.verdict))
    failures.push_back(
        {test_case, static_cast<const Diagnosis&>(outcome), true});
  std::ranges::sort(failures, IsWorse, [](const Failure& failure) {
    return failure.diagnosis.verdict;
  });
  return failures;
}

}  // namespace tensorsift::judge
