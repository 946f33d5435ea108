// Builds a finding's title from its symptom, ops or calls, type, engines and
// traits.

#include "fuzz/triage/title.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "engine/legacy/plan.h"

namespace tensorsift::triage {
namespace {

const char* SymptomOf(const Finding& finding) {
  const judge::Diagnosis& diagnosis = finding.failure.diagnosis;
  switch (diagnosis.verdict) {
    case Verdict::kCrash:
      return "Crash on";
    case Verdict::kHang:
      return "Hang in";
    case Verdict::kDeviceFault:
      return diagnosis.detail == Detail::kIllegalInstruction
                 ? "Illegal instruction in"
                 : "Illegal memory access in";
    case Verdict::kOutOfBounds:
      return "Out-of-bounds access in";
    case Verdict::kNondeterministic:
      return "Nondeterministic results from";
    case Verdict::kAcceptedInvalid:
      return "No error for an invalid";
    case Verdict::kExecuteError:
      return "Execution fails for";
    case Verdict::kCompileError:
      return "Runtime compilation fails for";
    default:
      break;
  }
  const std::vector<oracle::WrongElement>& wrong = diagnosis.wrong.first;
  if (!wrong.empty() &&
      std::ranges::all_of(wrong, &oracle::WrongElement::unwritten))
    return "Unwritten output of";
  return finding.extent == match::Extent::kSlight ? "Inexact values from"
                                                  : "Wrong values from";
}

// Joins the first `most` distinct items, and then says how many more there are.
std::string JoinFirstFew(const std::vector<std::string>& items, size_t most,
                         const char* between) {
  std::vector<std::string> shown;
  for (const std::string& item : items) {
    if (std::ranges::count(shown, item) == 0) shown.push_back(item);
  }
  if (shown.size() > most) {
    const size_t more = shown.size() - most;
    shown.resize(most);
    shown.push_back(absl::StrCat(more, " more"));
  }
  return absl::StrJoin(shown, between);
}

// Returns the functions of cuDNN that the failing plan of a legacy case calls,
// and for any other case the names of its ops.
std::vector<std::string> CallsOrOpsOf(const Case& failing) {
  std::vector<std::string> names;
  const Topology topology(failing.graph);
  const MaybeViolation violation = FindViolation(topology);
  if (failing.graph.api == Api::kLegacy &&
      (!violation || violation->visible_to_library)) {
    const std::vector<legacy::Plan> plans =
        legacy::PlansOf(topology).value_or(std::vector<legacy::Plan>());
    auto plan = std::ranges::find(plans, failing.run.plan, &legacy::Plan::name);
    if (plan == plans.end()) plan = plans.begin();
    if (plan != plans.end())
      std::ranges::transform(plan->calls, std::back_inserter(names),
                             &legacy::Call::function);
  }
  if (names.empty())
    std::ranges::transform(failing.graph.ops, std::back_inserter(names),
                           &Op::name);
  return names;
}

}  // namespace

std::string TitleOf(const Finding& finding) {
  const judge::Failure& failure = finding.failure;
  const Graph& graph = finding.graph();
  const std::vector<std::string> subjects = CallsOrOpsOf(failure.failing);
  std::string title =
      absl::StrCat(SymptomOf(finding), " ", JoinFirstFew(subjects, 3, " + "));
  std::string type;
  for (const Tensor& tensor : graph.tensors) {
    if (!graph.ops.empty() && !graph.ops[0].in.empty() &&
        tensor.name == graph.ops[0].in[0])
      type = std::string(Name(tensor.type));
  }
  if (!type.empty()) absl::StrAppend(&title, " (", type, ")");
  if (!finding.parsed_signature().site.empty()) {
    absl::StrAppend(&title, " in ", finding.parsed_signature().site);
  } else if (!failure.engines.empty() && failure.engines != subjects) {
    absl::StrAppend(&title, " on ", JoinFirstFew(failure.engines, 3, ", "));
  }
  std::vector<std::string> traits;
  for (const Trait& trait : finding.parsed_signature().traits) {
    // The name of a legacy call does not say which pointwise op it computes.
    const bool is_named = trait.kind() == "op" ? graph.api != Api::kLegacy ||
                                                     !IsDistinctive(trait)
                                               : trait.id == "legacy";
    if (!is_named && trait.name != type) traits.push_back(trait.name);
  }
  return traits.empty()
             ? title
             : absl::StrCat(title, ": ", JoinFirstFew(traits, 5, ", "));
}

std::string DescribeInputs(const Graph& graph) {
  const Topology topology(graph);
  std::vector<std::string> operands;
  for (const Tensor* input : topology.TensorsWith(Role::kInput))
    operands.push_back(absl::StrCat(input->name, " ", ToString(input->dim)));
  return JoinFirstFew(operands, 3, " and ");
}

std::string ReleaseOf(const Finding& finding) {
  return judge::LibrarySpecOf(finding.failure).release(finding.environment);
}

}  // namespace tensorsift::triage
