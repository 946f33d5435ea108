// Reads a fingerprint from a signature, a diagnosis and a case.

#include "fuzz/match/fingerprint.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_traits.h"
#include "engine/graph/role_names.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/match/trigger_kind.h"

namespace tensorsift::match {

namespace {

// An engine that accepts types for which it has no kernel lacks a single check,
// so there all types are one trigger.
std::string KindIn(const Signature& signature, const Trait& trait) {
  const bool lacks_kernel = signature.kind == Verdict::kCompileError ||
                            signature.kind == Verdict::kExecuteError;
  return lacks_kernel && trait.kind() == "type" && trait.notable
             ? "type"
             : OperandTriggerKindOf(trait);
}

std::string RoleOfWrongOutput(const Topology& topology,
                              const std::string& name) {
  const Node& main = MainNodeOf(topology);
  const auto wrong = std::ranges::find(main.out, name, &Tensor::name);
  if (main.out.size() < 2 || wrong == main.out.end()) return "";
  return RoleNamesOf(topology)[topology.IndexOf(**wrong)];
}

Fingerprint::OfCase DescribeCase(const Topology& topology,
                                 const judge::Failure& failure) {
  const Signature& signature = failure.diagnosis.signature;
  const Pattern data = failure.failing.data.pattern;
  Fingerprint::OfCase facts{
      .is_valid = !FindViolation(topology),
      .data = data,
      .has_unwritten = std::ranges::any_of(failure.diagnosis.wrong.first,
                                           &oracle::WrongElement::unwritten),
      .families = FamiliesOf(topology.graph())};
  // An invalid graph has only the traits of how it is used.
  std::vector<Trait> traits = facts.is_valid
                                  ? DescribeTraits(topology)
                                  : UsageTraits(topology.graph().usage);
  facts.traits = NamesOf(traits);
  traits.insert(traits.end(), signature.traits.begin(), signature.traits.end());
  traits.push_back(TraitNamed(absl::StrCat("data pattern ", Name(data))));
  for (const Trait& trait : traits)
    facts.trait_kinds.insert(KindIn(signature, trait));
  if (!facts.is_valid) return facts;
  facts.documented = IsDocumented(topology);
  facts.may_round =
      HasListedValues(failure.failing) || data != ExactPatternFor(topology);
  const Node& main = MainNodeOf(topology);
  if (FamilyOf(main.spec->family).role == FusionRole::kMain)
    facts.has_prologue =
        std::ranges::any_of(main.in, [&](const Tensor* operand) {
          return topology.RoleOf(*operand) != Role::kInput;
        });
  const auto filter_of = FamilyOf(main).filter;
  facts.computes_filter =
      filter_of != nullptr && filter_of(main) == main.out[0];
  facts.operand_strides = OperandStrideTraitsOf(topology);
  return facts;
}

}  // namespace

Extent ExtentOf(const judge::Diagnosis& diagnosis) {
  if (judge::IsSlightMismatch(diagnosis)) return Extent::kSlight;
  const int64_t wrong = diagnosis.wrong.count;
  if (wrong == 0) return Extent::kUnknown;
  const int64_t all = ElementCount(diagnosis.wrong.dim);
  if (wrong <= 2) return all >= 16 ? Extent::kIsolated : Extent::kUnknown;
  return wrong >= all / 8 ? Extent::kWidespread : Extent::kUnknown;
}

std::optional<Constraint> UncheckedConstraintOf(const judge::Failure& failure) {
  const Verdict verdict = failure.diagnosis.verdict;
  if (verdict != Verdict::kAcceptedInvalid &&
      (verdict != Verdict::kCrash ||
       !judge::LibrarySpecOf(failure).crash_shows_missing_check))
    return std::nullopt;
  const MaybeViolation violation = FindViolation(failure.failing.graph);
  const bool names_a_function = verdict == Verdict::kCrash &&
                                failure.diagnosis.signature.families.empty();
  if (!violation ||
      (names_a_function && violation->rule != Constraint::kOverflow))
    return std::nullopt;
  return violation->rule;
}

Fingerprint::Fingerprint(Signature kept, Library in, Api through)
    : signature(std::move(kept)),
      library(in),
      api(through),
      families(signature.families) {
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(library);
  if (!spec.has_mma_instruction)
    std::ranges::replace(families, Family::kMma, Family::kMatmul);
  // One generator writes the kernels of pointwise ops and of reductions.
  if (signature.kind == Verdict::kCompileError &&
      families == std::vector{Family::kReduction})
    families = {Family::kPointwise};
  std::ranges::sort(families, std::greater(), [](Family family) {
    return std::pair(FamilyOf(family).precedence, family);
  });
  if (!signature.engine.empty()) engines = {signature.engine};
  for (const Trait& trait : signature.traits) {
    if (IsDistinctive(trait)) {
      triggers.insert(KindIn(signature, trait));
    } else if (trait.kind() == "op" && !families.empty() &&
               FindOpSpec(trait.value())->family == families.front()) {
      main_ops.insert(trait.id);
    }
    absl::string_view name = trait.name;
    if (absl::ConsumePrefix(&name, "rule ") &&
        (signature.kind == Verdict::kAcceptedInvalid ||
         spec.crash_shows_missing_check))
      unchecked_constraint = std::string(name);
  }
}

Fingerprint::Fingerprint(const judge::Failure& failure, Reduction progress,
                         const std::vector<std::string>& needed,
                         std::optional<Extent> before_shrinking)
    : Fingerprint(failure.diagnosis.signature, failure.diagnosis.library,
                  failure.failing.graph.api) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  const Topology topology(failure.failing.graph);
  of_case = DescribeCase(topology, failure);
  reduction = progress;
  symptoms.Add(failure);
  plan = failure.failing.run.plan;
  route = diagnosis.api;
  engines = failure.engines;
  if (const auto own = std::ranges::find(engines, EngineOf(plan));
      own != engines.end())
    std::iter_swap(engines.begin(), own);
  if (const std::optional<Constraint> broken = UncheckedConstraintOf(failure))
    unchecked_constraint = std::string(Name(*broken));
  static const LazyRE2 kStatus = {"(CUDNN_STATUS_\\w+)"};
  if (diagnosis.verdict == Verdict::kExecuteError)
    RE2::PartialMatch(diagnosis.reason, *kStatus, &status);
  if (of_case->is_valid)
    wrong_output = RoleOfWrongOutput(topology, diagnosis.wrong.tensor);
  extent = before_shrinking.value_or(ExtentOf(diagnosis));
  for (const std::string& name : needed)
    needs.insert(KindIn(signature, TraitNamed(name)));
}

std::string Fingerprint::DescribeManner() const {
  std::vector<std::string> words = {
      status, wrong_output, extent == Extent::kSlight ? "slight" : "",
      of_case && of_case->has_prologue == true ? "prologue" : ""};
  std::ranges::set_difference(needs, triggers, std::back_inserter(words));
  std::erase(words, "");
  return words.empty() ? "plain" : absl::StrJoin(words, " ");
}

}  // namespace tensorsift::match
