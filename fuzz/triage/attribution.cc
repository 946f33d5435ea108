// Compares a failure with the recorded observations of known issues, and runs
// the experiments that confirm an issue or rule it out.

#include "fuzz/triage/attribution.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "engine/graph/op_traits.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/judge/signing.h"
#include "fuzz/reduce/reducer.h"
#include "fuzz/reduce/trigger.h"

namespace tensorsift::triage {
namespace {

// Returns whether `test` holds for any signature with which the issue was seen.
template <typename Test>
bool WasSeen(const KnownIssue& issue, Test test) {
  return std::ranges::any_of(issue.seen, test, &Observation::cause);
}

bool WasSeenWithSignature(const KnownIssue& issue, const Signature& signature) {
  return WasSeen(issue,
                 [&](const Signature& seen) { return seen == signature; });
}

// Returns whether the graph meets one of the issue's conditions. An invalid
// graph has only the traits of how it is used, and it also matches an issue
// without conditions, since such an issue is about invalid graphs.
bool HasTriggerOf(const Graph& graph, const KnownIssue& issue) {
  const Topology topology(graph);
  if (!FindViolation(topology))
    return reduce::MeetsConditionOf(topology, issue);
  const std::vector<std::string> traits = NamesOf(UsageTraits(graph.usage));
  return issue.when.empty() ||
         std::ranges::any_of(issue.when, [&](const Condition& condition) {
           return condition.IsMetBy(FamiliesOf(graph), traits);
         });
}

// Returns whether the issue was seen with the same kind of failure and the same
// crash site.
bool WasSeenWithSymptom(const judge::Failure& failure,
                        const KnownIssue& issue) {
  const Signature& signature = failure.diagnosis.signature;
  return WasSeen(issue, [&](const Signature& seen) {
    return seen.kind == signature.kind && seen.site == signature.site;
  });
}

// Returns whether the issue's bug could also show as this failure. A bad
// address may give a wrong value, a failed launch, a hang or results that vary,
// so these count as alike. One bad input may crash in several places. A graph
// that no engine gets right may also fail to compile.
bool SymptomIsCompatible(const judge::Failure& failure,
                         const KnownIssue& issue) {
  if (failure.diagnosis.signature.kind == Verdict::kCompileError &&
      issue.engines.empty() && !issue.depends_on_data && !issue.numerical)
    return true;
  const auto stage = [](std::optional<Verdict> kind) {
    return kind == Verdict::kCrash || kind == Verdict::kCompileError ||
                   kind == Verdict::kAcceptedInvalid
               ? kind
               : Verdict::kMismatch;
  };
  return issue.seen.empty() || WasSeen(issue, [&](const Signature& seen) {
           return stage(seen.kind) == stage(failure.diagnosis.signature.kind);
         });
}

// Returns whether the case's data and wrong elements are consistent with an
// issue that depends on the data or is a rounding problem. Any other issue
// passes this test.
bool DataIsCompatible(const judge::Failure& failure, const KnownIssue& issue) {
  const judge::Diagnosis& diagnosis = failure.diagnosis;
  const Case& failing = failure.failing;
  if (issue.depends_on_data) {
    // A case that lists its own values may name any pattern, so an identical
    // signature counts too.
    return issue.MayShowOn(failing.data.pattern) ||
           WasSeenWithSignature(issue, diagnosis.signature);
  }
  if (!issue.numerical || WasSeenWithSignature(issue, diagnosis.signature))
    return true;
  return diagnosis.verdict == Verdict::kMismatch &&
         std::ranges::none_of(diagnosis.wrong.first,
                              &oracle::WrongElement::unwritten) &&
         (judge::IsSlightMismatch(diagnosis) ||
          !reduce::OnExactData(failing).empty());
}

// Returns whether the failure of an invalid graph fits the issue. Such a graph
// has no traits for a condition to name, so the signatures are compared.
bool InvalidGraphFitsIssue(const judge::Failure& failure,
                           const KnownIssue& issue) {
  Signature accepted = failure.diagnosis.signature;
  if (accepted.kind == Verdict::kCrash && UncheckedConstraintOf(failure))
    accepted =
        judge::SignatureOf(Topology(failure.failing.graph), Pattern::kIntegers,
                           {.verdict = Verdict::kAcceptedInvalid,
                            .library = failure.diagnosis.library},
                           failure.engines);
  return WasSeen(issue, [&](Signature seen) {
    if (seen.kind != Verdict::kAcceptedInvalid)
      return seen.Explains(failure.diagnosis.signature);
    seen.families.clear();
    return seen.Explains(accepted);
  });
}

// Returns whether a reduced case has a trait that neither the issue's
// conditions nor its observations mention.
bool NeedsTraitUnknownToIssue(const Signature& signature,
                              const KnownIssue& issue) {
  std::set<std::string> known;
  for (const Observation& seen : issue.seen) {
    for (const Trait& trait : seen.cause.traits)
      known.insert(reduce::TriggerKindOf(trait));
  }
  for (const Condition& condition : issue.when) {
    for (const auto* names : {&condition.all, &condition.any}) {
      for (const std::string& name : *names)
        known.insert(reduce::TriggerKindOf(TraitNamed(name)));
    }
  }
  return std::ranges::any_of(signature.traits, [&](const Trait& trait) {
    return (trait.kind().empty() || trait.kind() == "launch" ||
            trait.kind() == "transfer") &&
           !known.contains(reduce::TriggerKindOf(trait));
  });
}

// Returns the signature's ops together with kStridesKind, if unusual strides
// are its only trigger and it names one engine. Returns an empty set otherwise,
// and also for attention, whose engines treat each operand differently.
std::set<std::string> OpsIfStridesAreOnlyTrigger(const Signature& signature) {
  std::set<std::string> parts;
  for (const Trait& trait : signature.traits) {
    if (trait.kind() == "op" ||
        reduce::TriggerKindOf(trait) == reduce::kStridesKind) {
      parts.insert(reduce::TriggerKindOf(trait));
    } else if (IsDistinctive(trait) &&
               trait.id != TraitOf(Pattern::kRandom)->id) {
      // The pattern kRandom is not counted as a trigger, because a wrong kernel
      // may get a few integers right by chance.
      return {};
    }
  }
  if (!parts.contains(reduce::kStridesKind) || signature.engine.empty() ||
      std::ranges::count(signature.families, Family::kAttention) > 0)
    return {};
  return parts;
}

// Returns the trigger kinds of the signature's traits for which `test` holds.
template <typename Test>
std::set<std::string> TriggerKindsWhere(const Signature& signature, Test test) {
  std::vector<Trait> traits = signature.traits;
  std::erase_if(traits, std::not_fn(test));
  return reduce::TriggerKindsOf(traits);
}

// Returns whether the graph has a trait of each trigger kind that one of the
// issue's conditions asks for. The graph is examined because some triggers,
// such as head sizes, appear in no signature.
bool HasTriggerKindsOf(const Topology& topology, const KnownIssue& issue) {
  if (FindViolation(topology)) return false;
  const std::set<std::string> kinds =
      reduce::TriggerKindsOf(DescribeTraits(topology));
  const auto has = [&](const std::string& name) {
    return kinds.contains(reduce::TriggerKindOf(TraitNamed(name)));
  };
  return std::ranges::any_of(issue.when, [&](const Condition& condition) {
    return std::ranges::all_of(condition.all, has) &&
           (condition.any.empty() || std::ranges::any_of(condition.any, has));
  });
}

// The result of running a failing case without a suspected trigger.
struct Experiment {
  // Whether there was any way to remove the trigger.
  bool tried = false;
  // Whether the case passed with the trigger removed and little else changed.
  bool passed = false;
  // The first failure that remained without the trigger, if none of the cases
  // passed.
  std::optional<judge::Failure> still_failing;
};

// Runs the first few control cases, until one passes.
absl::StatusOr<Experiment> RunExperiment(
    const std::vector<reduce::ControlCase>& controls,
    const judge::Failure& failure, Probe probe) {
  constexpr size_t kMostProbes = 4;
  // Each failure may end the worker, and restarting a worker is slow.
  constexpr int kMostFailures = 2;
  Experiment experiment{.tried = !controls.empty()};
  int failures = 0;
  for (size_t i = 0;
       i < std::min(controls.size(), kMostProbes) && failures < kMostFailures;
       ++i) {
    const auto& [changed, side_effects] = controls[i];
    // A larger change might remove a second trigger as well.
    if (side_effects > 1 ||
        (failures > 0 && side_effects > controls.front().side_effects))
      break;
    const judge::Outcome outcome = probe(changed, reduce::PlansLike(failure));
    TS_RETURN_IF_ERROR(reduce::HarnessStatusOf(outcome));
    if (reduce::ShowsBugIsGone(outcome, failure)) return Experiment{true, true};
    std::optional<judge::Failure> repeat =
        reduce::FindRepeat(changed, outcome, failure);
    if (repeat && failures++ == 0) experiment.still_failing = std::move(repeat);
  }
  return experiment;
}

// Runs the case without the issue's trigger. For an issue that depends on the
// data or on rounding, the data is what is changed.
absl::StatusOr<Experiment> RunWithoutTrigger(const KnownIssue& issue,
                                             const judge::Failure& failure,
                                             Probe probe) {
  const Case& failing = failure.failing;
  if (issue.depends_on_data)
    return RunExperiment(reduce::OnPlainerData(failing), failure, probe);
  if (issue.numerical) {
    TS_ASSIGN_OR_RETURN(
        Experiment exact,
        RunExperiment(reduce::OnExactData(failing), failure, probe));
    // Winograd and FFT plans round even on integers, so a slight error that
    // remains on exact data decides nothing.
    if (exact.passed || !judge::IsSlightMismatch(
                            exact.still_failing ? exact.still_failing->diagnosis
                                                : failure.diagnosis))
      return exact;
  }
  return RunExperiment(reduce::WithoutTrigger(failing, issue), failure, probe);
}

// Handles a failure that no rule fits. If an issue was seen with other unusual
// strides, and the case passes without its own unusual strides, sets that issue
// in `found`.
absl::Status AttributeByStrides(const IssueCandidates& suspects, Probe probe,
                                Attribution& found) {
  const judge::Failure& failure = found.failure;
  const KnownIssue* issue = suspects.FindWithOtherStrides(failure);
  if (issue == nullptr || found.ruled_out.contains(issue->id))
    return absl::OkStatus();
  Condition odd;
  for (const Trait& trait : failure.diagnosis.signature.traits) {
    if (reduce::TriggerKindOf(trait) == reduce::kStridesKind)
      odd.any.push_back(trait.name);
  }
  TS_ASSIGN_OR_RETURN(
      const Experiment experiment,
      RunWithoutTrigger({.when = {odd}, .api = issue->api}, failure, probe));
  if (experiment.passed) found.issue = issue;
  return absl::OkStatus();
}

}  // namespace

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

bool MatchesWithoutExperiment(const judge::Failure& failure,
                              const KnownIssue& issue) {
  const Signature& signature = failure.diagnosis.signature;
  const Graph& graph = failure.failing.graph;
  return issue.IsAboutApiOf(graph) && WasSeenWithSignature(issue, signature) &&
         (judge::IsCrashInFunction(signature)
              ? HasTriggerOf(graph, issue)
              : FindViolation(graph).has_value());
}

const KnownIssue* IssueCandidates::FindWithOtherStrides(
    const judge::Failure& failure) const {
  const Signature& signature = failure.diagnosis.signature;
  const std::set<std::string> parts = OpsIfStridesAreOnlyTrigger(signature);
  if (parts.empty() || judge::IsSlightMismatch(failure.diagnosis))
    return nullptr;
  for (const KnownIssue& issue : *issues_) {
    const auto is_alike = [&](const Signature& seen) {
      return seen.kind == signature.kind &&
             seen.families == signature.families &&
             (issue.engines.empty() ? seen.engine == signature.engine
                                    : issue.Covers(signature.engine)) &&
             OpsIfStridesAreOnlyTrigger(seen) == parts;
    };
    if (issue.IsAboutApiOf(failure.failing.graph) && WasSeen(issue, is_alike))
      return &issue;
  }
  return nullptr;
}

const KnownIssue* IssueCandidates::FindWithSameTrigger(
    const judge::Failure& failure,
    const std::vector<std::string>& needs) const {
  const Signature& signature = failure.diagnosis.signature;
  const std::set<std::string> needed =
      TriggerKindsWhere(signature, [&](const Trait& trait) {
        return IsDistinctive(trait) &&
               std::ranges::count(needs, trait.name) > 0;
      });
  if (needed.empty() || judge::IsSlightMismatch(failure.diagnosis))
    return nullptr;
  const Topology topology(failure.failing.graph);
  const std::set<std::string> triggers =
      TriggerKindsWhere(signature, IsDistinctive);
  const auto is_op = [](const Trait& trait) { return trait.kind() == "op"; };
  const std::set<std::string> ops = TriggerKindsWhere(signature, is_op);
  for (const KnownIssue& issue : *issues_) {
    const auto is_alike = [&](const Signature& seen) {
      const std::set<std::string> known =
          TriggerKindsWhere(seen, IsDistinctive);
      // Each engine checks the strides of each operand separately, so an issue
      // about strides says nothing of other engines or operands.
      if (known.contains(reduce::kStridesKind) &&
          (known.size() == 1 || !issue.Covers(signature.engine)))
        return false;
      return seen.kind == signature.kind && seen.site == signature.site &&
             seen.families == signature.families &&
             TriggerKindsWhere(seen, is_op) == ops &&
             std::ranges::includes(known, needed) &&
             std::ranges::includes(triggers, known);
    };
    if (issue.IsAboutApiOf(topology.graph()) && !issue.numerical &&
        !issue.depends_on_data && WasSeen(issue, is_alike) &&
        HasTriggerKindsOf(topology, issue))
      return &issue;
  }
  return nullptr;
}

std::vector<const KnownIssue*> IssueCandidates::For(
    const judge::Failure& failure) const {
  const Topology topology(failure.failing.graph);
  const bool valid = !FindViolation(topology);
  const Signature& signature = failure.diagnosis.signature;
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(failure);
  const std::vector<const KnownIssue*> met =
      valid ? IssuesMatching(topology, *issues_, spec.library)
            : std::vector<const KnownIssue*>();

  std::vector<const KnownIssue*> suspects;
  for (const KnownIssue& issue : *issues_) {
    if (!issue.IsAboutApiOf(topology.graph())) continue;
    // An issue names engines, or single plans of a legacy call.
    const Api api = failure.diagnosis.api;
    const bool on_its_engine =
        failure.engines.empty()
            ? issue.engines.empty() || WasSeenWithSymptom(failure, issue)
            : issue.Covers(failure.engines.front(), api) ||
                  issue.Covers(failure.failing.run.plan, api);
    const bool fits = valid ? std::ranges::count(met, &issue) > 0 &&
                                  on_its_engine &&
                                  SymptomIsCompatible(failure, issue) &&
                                  DataIsCompatible(failure, issue)
                            : InvalidGraphFitsIssue(failure, issue);
    if (fits || MatchesWithoutExperiment(failure, issue))
      suspects.push_back(&issue);
  }
  std::ranges::sort(suspects, {}, [&](const KnownIssue* issue) {
    const auto explains = [&](const Signature& seen) {
      return seen.Explains(signature);
    };
    size_t narrowness = 0;
    for (const Condition& condition : issue->when)
      narrowness =
          std::max(narrowness, condition.all.size() + !condition.any.empty());
    return std::tuple(
        !WasSeenWithSignature(*issue, signature),
        !WasSeenWithSymptom(failure, *issue),
        issue->numerical && !judge::IsSlightMismatch(failure.diagnosis),
        issue->engines.empty(), !WasSeen(*issue, explains), ~narrowness, issue);
  });
  return suspects;
}

std::vector<judge::Failure> IssueCandidates::Split(
    const judge::Failure& failure) const {
  if (failure.engines.size() < 2 ||
      !judge::LibrarySpecOf(failure).has_heuristics)
    return {failure};
  const Topology topology(failure.failing.graph);
  std::vector<judge::Failure> parts;
  std::vector<const KnownIssue*> issues;
  judge::Failure alone = failure;
  for (const std::string& engine : failure.engines) {
    alone.engines = {engine};
    alone.diagnosis.signature =
        judge::SignatureOf(topology, failure.failing.data.pattern,
                           failure.diagnosis, alone.engines);
    const std::vector<const KnownIssue*> suspects = For(alone);
    const KnownIssue* issue = suspects.empty() ? nullptr : suspects.front();
    const auto same = std::ranges::find(issues, issue);
    if (same != issues.end()) {
      parts[same - issues.begin()].engines.push_back(engine);
      continue;
    }
    issues.push_back(issue);
    parts.push_back(alone);
  }
  if (parts.size() == 1) return {failure};
  // Each part has the signature of its first engine, so the signatures differ.
  // The part that contains the case's own plan is moved to the front.
  const absl::string_view own_engine = EngineOf(failure.failing.run.plan);
  const auto has_own_engine = [&](const judge::Failure& part) {
    return std::ranges::count(part.engines, own_engine) > 0;
  };
  if (const auto first = std::ranges::find_if(parts, has_own_engine);
      first != parts.end())
    std::iter_swap(parts.begin(), first);
  for (size_t i = 1; i < parts.size(); ++i) {
    parts[i].failing.run.plan.clear();
    parts[i].hits_default_plan = false;
  }
  return parts;
}

absl::StatusOr<Attribution> FindIssue(const judge::Failure& failure,
                                      const IssueCandidates& suspects,
                                      Probe probe, bool is_reduced) {
  Attribution found{.failure = failure};
  std::set<const KnownIssue*> asked;
  while (true) {
    const std::vector<const KnownIssue*> fitting = suspects.For(found.failure);
    const auto next = std::ranges::find_if(
        fitting,
        [&](const KnownIssue* issue) { return asked.insert(issue).second; });
    if (next == fitting.end()) {
      if (found.issue == nullptr)
        TS_RETURN_IF_ERROR(AttributeByStrides(suspects, probe, found));
      return found;
    }
    const KnownIssue& issue = **next;
    const judge::Failure& current = found.failure;
    const Signature& signature = current.diagnosis.signature;

    Experiment experiment{.passed = MatchesWithoutExperiment(current, issue)};
    if (!experiment.passed && !FindViolation(current.failing.graph)) {
      TS_ASSIGN_OR_RETURN(experiment, RunWithoutTrigger(issue, current, probe));
    }
    if (experiment.still_failing) {
      found.ruled_out.insert(issue.id);
      found.failure = *std::move(experiment.still_failing);
      // An issue that was only likely for the earlier case must also fit the
      // changed case.
      if (found.issue != nullptr &&
          std::ranges::count(suspects.For(found.failure), found.issue) == 0)
        found.issue = nullptr;
      continue;
    }
    const bool agrees = WasSeenWithSymptom(current, issue) &&
                        (issue.numerical || issue.depends_on_data ||
                         !judge::IsSlightMismatch(current.diagnosis) ||
                         WasSeenWithSignature(issue, signature));
    if (agrees &&
        (experiment.passed || (WasSeenWithSignature(issue, signature) &&
                               !judge::IsCrashInFunction(signature)))) {
      found.issue = &issue;
      found.match = Match::kSame;
      return found;
    }
    if (is_reduced && !experiment.tried &&
        NeedsTraitUnknownToIssue(signature, issue)) {
      found.ruled_out.insert(issue.id);
    } else if (found.issue == nullptr) {
      found.issue = &issue;
    }
  }
}

absl::StatusOr<std::vector<Part>> FindIssues(const judge::Failure& failure,
                                             const IssueCandidates& suspects,
                                             Probe probe, bool is_reduced) {
  std::vector<Part> parts;
  for (judge::Failure& some : suspects.Split(failure)) {
    // This part carries another engine's diagnosis. Its own diagnosis may fit
    // an issue, so the part is run.
    if (!parts.empty() && suspects.For(some).empty()) {
      if (const std::optional<judge::Failure> own = reduce::FindRepeat(
              some.failing, probe(some.failing, reduce::PlansLike(some)), some))
        some.diagnosis = own->diagnosis;
    }
    TS_ASSIGN_OR_RETURN(Attribution found,
                        FindIssue(some, suspects, probe, is_reduced));
    const auto same = std::ranges::find(
        parts, found.issue,
        [](const Part& part) { return part.attribution.issue; });
    if (same == parts.end()) {
      parts.push_back({std::move(some), std::move(found)});
      continue;
    }
    std::ranges::copy(some.engines, std::back_inserter(same->failure.engines));
    same->attribution.ruled_out.merge(found.ruled_out);
    same->attribution.match = std::max(same->attribution.match, found.match);
  }
  if (parts.size() == 1) parts.front().failure = failure;
  return parts;
}

absl::StatusOr<std::optional<judge::Failure>> FailureWithoutTrigger(
    const judge::Failure& failure, const KnownIssue& issue, Probe probe) {
  if (FindViolation(failure.failing.graph)) return std::nullopt;
  TS_ASSIGN_OR_RETURN(Experiment experiment,
                      RunWithoutTrigger(issue, failure, probe));
  return std::move(experiment.still_failing);
}

}  // namespace tensorsift::triage
