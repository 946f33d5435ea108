// Decides what goes into the signature of each kind of failure, and words the
// reason of a case that has plans.

#include "fuzz/judge/signing.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "fuzz/judge/library_spec.h"

namespace tensorsift::judge {

namespace {

// Gives each failing plan the signature that it shares with the plans that fail
// alike.
void SignPlans(const Topology& topology, std::vector<PlanOutcome>& plans) {
  for (const PlanOutcome& first : plans) {
    if (!IsFinding(first.verdict) || !first.signature.text.empty()) continue;
    const Signature signature = SignatureOf(topology, first.data.pattern, first,
                                            EnginesFailingLike(first, plans));
    for (PlanOutcome& plan : plans) {
      if (FailAlike(first, plan)) plan.signature = signature;
    }
  }
}

}  // namespace

bool IsCrashInFunction(const Signature& signature) {
  return absl::StrContains(signature.site, "::");
}

Signature SignatureOf(const Topology& topology, Pattern data,
                      const Diagnosis& diagnosis,
                      const std::vector<std::string>& engines) {
  const LibrarySpec& spec = LibrarySpecOf(diagnosis.library);
  Signature signature{.kind = IsWrongKernel(diagnosis.verdict)
                                  ? Verdict::kMismatch
                                  : diagnosis.verdict};
  // A legacy case never shares a signature with a case for the graph API.
  const bool is_legacy = topology.graph().api == Api::kLegacy;
  const Trait legacy = TraitNamed("legacy");
  if (diagnosis.verdict == Verdict::kCrash) {
    signature.site = diagnosis.site;
    // A function's name identifies a crash by itself. A shared library or a
    // compiler's process holds many bugs, so there the graph's traits are
    // added.
    if (IsCrashInFunction(signature) ||
        (spec.has_heuristics && !diagnosis.site.starts_with("lib"))) {
      if (is_legacy) absl::StrAppend(&signature.site, " (", legacy.name, ")");
      return signature.WithGeneratedText();
    }
    // A crash on a damaged serialized form is due to the damage, whichever
    // graph was serialized.
    if (const Serialized damage = topology.graph().usage.damage;
        damage != Serialized::kNone && engines.empty()) {
      signature.traits = {TraitNamed(absl::StrCat("damage:", Name(damage)))};
      return signature.WithGeneratedText();
    }
  } else if (engines.size() == 1) {
    signature.engine = engines.front();
  } else {
    signature.has_several_engines = !engines.empty();
  }
  signature.library = spec.library;
  for (Family family : AllValues<Family>()) {
    if (topology.Has(family)) signature.families.push_back(family);
  }
  std::ranges::sort(signature.families, {}, Name<Family>);
  signature.traits =
      spec.traits(topology, diagnosis.verdict,
                  engines.empty() ? std::nullopt : std::optional(data));
  if (is_legacy &&
      std::ranges::count(signature.traits, legacy.id, &Trait::id) == 0)
    signature.traits.push_back(legacy);
  return signature.WithGeneratedText();
}

void SummarizePlans(const Topology& topology, Pattern asked, Outcome& outcome) {
  SignPlans(topology, outcome.plans);
  const PlanOutcome& worst =
      *std::ranges::min_element(outcome.plans, IsWorse, &PlanOutcome::verdict);
  static_cast<Diagnosis&>(outcome) = static_cast<const Diagnosis&>(worst);
  if (IsWorse(worst.verdict, Verdict::kPass))
    outcome.reason = absl::StrCat(worst.name, ": ", worst.reason);
  if (worst.verdict == Verdict::kPass) {
    const auto passed = std::ranges::count(outcome.plans, Verdict::kPass,
                                           &PlanOutcome::verdict);
    outcome.reason = absl::StrCat("every check held on ", passed,
                                  passed == 1 ? " plan" : " plans");
    const auto sparse_only =
        std::ranges::count_if(outcome.plans, [](const PlanOutcome& plan) {
          return plan.verdict == Verdict::kPass &&
                 plan.data.pattern == Pattern::kSparse;
        });
    if (sparse_only > 0 && asked != Pattern::kSparse)
      absl::StrAppend(&outcome.reason, ", on ", sparse_only,
                      " of them only with sparse data");
    const auto left_out = std::ranges::count(outcome.plans, Verdict::kPlanned,
                                             &PlanOutcome::verdict);
    if (left_out > 0)
      absl::StrAppend(&outcome.reason, "; ", left_out, " more did not run");
  }
}

}  // namespace tensorsift::judge
