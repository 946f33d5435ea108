// Writes a rule from the traits that reduction has left in a cause's cases.

#include "fuzz/triage/derived_issue.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/validator.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/triage/title.h"

namespace tensorsift::triage {

namespace {

// Returns a known issue's condition that asks for this graph's families, main
// op and notable traits.
Condition ConditionOf(const Graph& graph) {
  const Topology topology(graph);
  Condition condition;
  for (const Trait& trait : DescribeTraits(topology)) {
    const bool is_main_op =
        trait.kind() == "op" && trait.value() == reduce::MainOpOf(topology);
    if (trait.notable || is_main_op) condition.all.push_back(trait.name);
  }
  const std::vector<Family> families = FamiliesIn(topology);
  // A single family that fails with a trigger is assumed to fail in fusions
  // too.
  if (families.size() == 1 &&
      std::ranges::any_of(Notable(DescribeTraits(topology)), IsDistinctive)) {
    condition.has = {std::string(Name(families.front()))};
  } else {
    condition.families = {FamiliesOf(graph)};
  }
  return condition;
}

void AddOnce(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

KnownIssue KnownIssueFromFindings(const std::vector<const Finding*>& findings) {
  const Finding& first = *findings.front();
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(first.failure);
  const Pattern data = first.failure.failing.data.pattern;
  KnownIssue issue{.id = RuleIdOf(first.Id()),
                   .title = TitleOf(first),
                   .library = spec.library,
                   .numerical = first.extent == match::Extent::kSlight,
                   .only_jit = first.environment.is_jit_only(),
                   .api = first.graph().api};
  // Most real data has fractions, as kRandom does, so a guard must assume that
  // an issue which needs only those will show.
  issue.depends_on_data =
      TraitOf(data) && TraitOf(data)->id != TraitOf(Pattern::kRandom)->id;
  if (issue.depends_on_data) issue.patterns = {data};
  for (const Finding* finding : findings) {
    const judge::Failure& failure = finding->failure;
    if (!FindViolation(failure.failing.graph)) {
      Condition condition = ConditionOf(failure.failing.graph);
      for (const std::string& trait : finding->needs) {
        if (IsTrait(trait)) AddOnce(condition.all, trait);
      }
      issue.when.push_back(std::move(condition));
    }
    for (const std::string& engine : failure.engines) {
      if (IsEngineName(engine)) AddOnce(issue.engines, engine);
    }
    const Environment& found = finding->environment;
    Observation& seen = issue.seen.emplace_back(Observation{
        .version = ParseVersion(found.*spec.version).value_or(Version()),
        .gpu = found.gpu,
        .signature = finding->signature(),
        .frontend = found.frontend,
        .cause = finding->parsed_signature(),
        .jit_only = found.is_jit_only()});
    // Verdicts of the same kind are listed too, but not one that ends the
    // worker unless it was seen, because campaigns steer away from an issue
    // with such a verdict.
    for (Verdict verdict : AllValues<Verdict>()) {
      if (verdict == failure.diagnosis.verdict ||
          (!EndsWorker(verdict) &&
           judge::FailAlike({verdict}, {failure.diagnosis.verdict})))
        seen.verdicts.emplace_back(Name(verdict));
    }
  }
  return issue;
}

}  // namespace tensorsift::triage
