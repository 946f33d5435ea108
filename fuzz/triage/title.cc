// Builds a finding's title from its symptom, ops, type, engines and traits.

#include "fuzz/triage/title.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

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
  return finding.extent == Extent::kSlight ? "Inexact values from"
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

}  // namespace

std::string TitleOf(const Finding& finding) {
  const judge::Failure& failure = finding.failure;
  const Graph& graph = finding.graph();
  std::vector<std::string> ops;
  ops.reserve(graph.ops.size());
  for (const Op& op : graph.ops) ops.push_back(op.name);
  std::string title =
      absl::StrCat(SymptomOf(finding), " ", JoinFirstFew(ops, 3, " + "));
  std::string type;
  for (const Tensor& tensor : graph.tensors) {
    if (!graph.ops.empty() && !graph.ops[0].in.empty() &&
        tensor.name == graph.ops[0].in[0])
      type = std::string(Name(tensor.type));
  }
  if (!type.empty()) absl::StrAppend(&title, " (", type, ")");
  if (!finding.parsed_signature().site.empty()) {
    absl::StrAppend(&title, " in ", finding.parsed_signature().site);
  } else if (!failure.engines.empty()) {
    absl::StrAppend(&title, " on ", JoinFirstFew(failure.engines, 3, ", "));
  }
  std::vector<std::string> traits;
  for (const Trait& trait : finding.parsed_signature().traits) {
    if (trait.kind() != "op" && trait.name != type)
      traits.push_back(trait.name);
  }
  return traits.empty()
             ? title
             : absl::StrCat(title, ": ", JoinFirstFew(traits, 5, ", "));
}

std::string ReleaseOf(const Finding& finding) {
  return judge::LibrarySpecOf(finding.failure).release(finding.environment);
}

}  // namespace tensorsift::triage
