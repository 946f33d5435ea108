// Words a finding's expected and actual results, from its wrong elements and
// from what the library's documents say of its graph.

#include "fuzz/triage/statement.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/system/files.h"

namespace tensorsift::triage {

namespace {

std::string OnWhichPlan(const judge::Failure& failure) {
  const std::string& plan = failure.failing.run.plan;
  if (plan.empty()) return "While the graph was planned";
  return absl::StrCat("On ", failure.hits_default_plan ? "the default " : "",
                      "plan ", plan);
}

// Says why rounding does not account for the element's error.
std::string WhyNotRounding(const oracle::WrongElement& element) {
  const oracle::Bound& bound = element.expected;
  if (element.unwritten) return "The plan never wrote this element.";
  if (bound.exact())
    return "The expected value is exact: no order of the additions, and no "
           "rounding that the plan is allowed, gives another.";
  const double excess = std::abs(element.actual - bound.value) / bound.radius();
  return absl::StrCat(
      "The bound covers every order of the additions, and every rounding that "
      "the plan's numerical notes allow.",
      std::isfinite(excess)
          ? absl::StrFormat(" The error is %.3g times as large.", excess)
          : "");
}

void StateWrongValues(const judge::Failure& failure, Statement& statement) {
  const judge::WrongMap& wrong = failure.diagnosis.wrong;
  const oracle::WrongElement& worst = wrong.Worst();
  const std::string element = wrong.tensor + ToString(worst.index);
  statement.expected = absl::StrFormat(
      "%s is %.9g%s, as a float64 reference computes it.", element,
      worst.expected.value,
      worst.expected.exact() || !worst.expected.finite()
          ? ""
          : absl::StrFormat(", give or take %.2g", worst.expected.radius()));
  statement.actual =
      absl::StrCat(OnWhichPlan(failure), ", ", element, " is ",
                   worst.unwritten || !std::isfinite(worst.actual)
                       ? ""
                       : absl::StrFormat("%.9g, which is ", worst.actual),
                   worst.DescribeError());
  // Findings of the first releases did not count their wrong elements.
  if (wrong.count > 0)
    absl::StrAppend(&statement.actual, ". Wrong elements: ", wrong.count,
                    " of ", ElementCount(wrong.dim));
  statement.actual += ".";
  statement.why = WhyNotRounding(worst) + " ";
}

// Returns what a supported graph should have done instead of failing so.
const char* ExpectationFor(Verdict verdict) {
  switch (verdict) {
    case Verdict::kDeviceFault:
    case Verdict::kOutOfBounds:
      return "The plan runs, and touches no memory outside its tensors and its "
             "workspace.";
    case Verdict::kNondeterministic:
      return "Two runs on the same inputs give the same bits, since the plan "
             "has no note that it may vary.";
    case Verdict::kCompileError:
    case Verdict::kExecuteError:
      return "A plan that is offered for a graph builds and runs.";
    default:
      return "The call returns, with a result or with an error.";
  }
}

}  // namespace

Statement StatementOf(const Finding& finding) {
  constexpr size_t kLongestReason = 400;
  const judge::Failure& failure = finding.failure;
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  Statement statement{
      .expected = ExpectationFor(diagnosis.verdict),
      .actual = absl::StrCat(
          OnWhichPlan(failure), ": ",
          sys::WithoutFolders(diagnosis.reason).substr(0, kLongestReason),
          ".")};
  const Topology topology(finding.graph());
  if (const MaybeViolation violation = FindViolation(topology)) {
    statement.expected = "An error, since the graph is invalid.";
    statement.why =
        absl::StrCat("The graph breaks the rule ", violation->ToString(), ".");
    return statement;
  }
  if (!diagnosis.wrong.first.empty()) StateWrongValues(failure, statement);
  const Support support = judge::LibrarySpecOf(failure).support(
      topology, finding.environment.platform());
  const Source& source = support.source();
  if (source.link != nullptr) statement.link = source.link;
  absl::StrAppend(&statement.why, "Graph: ", DescribeSupport(finding));
  if (support.documented() != Documented::kYes) {
    statement.expected +=
        " An error that says that the graph is not supported would do too.";
  } else if (source.title != nullptr) {
    absl::StrAppend(&statement.why, " (", source.title, ")");
  }
  statement.why += ".";
  return statement;
}

}  // namespace tensorsift::triage
