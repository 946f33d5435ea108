// Compares reduced findings by their triggers to group them into causes, and
// derives a known issue's rule from a cause.

#include "fuzz/triage/root.h"

#include <algorithm>
#include <iterator>

#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/reduce/trigger.h"
#include "fuzz/triage/title.h"

namespace tensorsift::triage {
namespace {

bool ShareAnEngine(const judge::Failure& a, const judge::Failure& b) {
  return a.engines.empty() ? b.engines.empty()
                           : std::ranges::find_first_of(a.engines, b.engines) !=
                                 a.engines.end();
}

bool ExtentsAgree(Extent a, Extent b) {
  if (a == Extent::kUnknown || b == Extent::kUnknown)
    return a != Extent::kSlight && b != Extent::kSlight;
  return a == b;
}

// Returns the family as the finding's library sees it: cuDNN runs an mma op as
// a matmul.
Family FamilyAsRunBy(const Finding& finding, Family family) {
  return family == Family::kMma &&
                 !judge::LibrarySpecOf(finding.failure).has_mma_instruction
             ? Family::kMatmul
             : family;
}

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

// Returns the families and traits of a fully reduced finding whose graph NVIDIA
// documents as unsupported. Findings with equal keys are put down to one
// missing check. The key is empty if NVIDIA may allow the graph, or if the
// graph has unusual strides, which each engine checks for itself.
std::string UnsupportedGraphKeyOf(const Finding& finding) {
  const std::vector<Trait>& traits = finding.parsed_signature().traits;
  if (finding.cut_short || finding.failure.engines.empty() ||
      std::ranges::none_of(traits, IsDistinctive) ||
      std::ranges::count(traits, reduce::kStridesKind, reduce::TriggerKindOf) >
          0)
    return "";
  const Topology topology(finding.graph());
  if (FindViolation(topology) || IsDocumented(topology) != Documented::kNo)
    return "";
  std::string key = FamiliesOf(topology.graph());
  for (const Trait& trait : traits) absl::StrAppend(&key, " ", trait.id);
  return key;
}

void AddOnce(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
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

KnownIssue KnownIssueFromFindings(const std::vector<const Finding*>& findings) {
  const Finding& first = *findings.front();
  const judge::LibrarySpec& spec = judge::LibrarySpecOf(first.failure);
  const Pattern data = first.failure.failing.data.pattern;
  KnownIssue issue{.id = RuleIdOf(first.Id()),
                   .title = TitleOf(first),
                   .library = spec.library,
                   .numerical = first.extent == Extent::kSlight,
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

RootIndex::Entry RootIndex::EntryFor(const Finding& finding) {
  const Topology topology(finding.graph());
  Entry root{&finding,
             FindViolation(topology) ? "" : reduce::MainOpOf(topology)};
  if (root.main_op == Name(Family::kMma))
    root.main_op = std::string(Name(FamilyAsRunBy(finding, Family::kMma)));
  // An engine that accepts types for which it has no kernel lacks a single
  // check, so all types count as one trigger.
  const bool lacks_kernel =
      finding.parsed_signature().kind == Verdict::kCompileError ||
      finding.parsed_signature().kind == Verdict::kExecuteError;
  const auto kind_of = [&](const Trait& trait) {
    return lacks_kernel && trait.kind() == "type"
               ? "type"
               : reduce::TriggerKindOf(trait);
  };
  for (const Trait& trait : finding.parsed_signature().traits) {
    if (IsDistinctive(trait)) root.kinds.insert(kind_of(trait));
  }
  for (const std::string& trait : finding.needs)
    root.needed.insert(kind_of(TraitNamed(trait)));
  if (!root.main_op.empty())
    root.operand_stride_traits = reduce::OperandStrideTraitsOf(topology);
  // A finding with no trigger would explain every other finding of its op. This
  // made-up kind matches only findings that have no trigger either, such as the
  // same graph at another rank.
  if (root.kinds.empty() && finding.is_confirmed_and_reduced() &&
      !root.main_op.empty())
    root.kinds.insert("only " + FamiliesOf(topology.graph()));
  return root;
}

void RootIndex::Add(const Finding& finding) {
  if (!finding.is_confirmed_and_reduced() || finding.is_attributed()) return;

  if (std::string key = UnsupportedGraphKeyOf(finding); !key.empty())
    by_unsupported_graph_.emplace(std::move(key), &finding);
  Entry root = EntryFor(finding);
  if (root.kinds.empty()) return;
  // Every finding that this one can explain has all of these kinds, so any of
  // them can serve as the key.
  std::vector<std::string> shared;
  std::ranges::set_intersection(root.kinds, root.needed,
                                std::back_inserter(shared));
  if (shared.empty()) shared.assign(root.kinds.begin(), root.kinds.end());
  // Choosing the shortest list keeps lookups fast.
  std::vector<Entry>* shortest = nullptr;
  for (const std::string& kind : shared) {
    std::vector<Entry>& list = roots_[absl::StrCat(root.main_op, " ", kind)];
    if (shortest == nullptr || list.size() < shortest->size()) shortest = &list;
  }
  shortest->push_back(std::move(root));
}

void RootIndex::Remove(const Finding& finding) {
  if (!finding.is_confirmed_and_reduced() || finding.is_attributed()) return;

  const auto [first, last] =
      by_unsupported_graph_.equal_range(UnsupportedGraphKeyOf(finding));
  const auto entry = std::find_if(
      first, last, [&](const auto& other) { return other.second == &finding; });
  if (entry != last) by_unsupported_graph_.erase(entry);
  const Entry root = EntryFor(finding);
  for (const std::string& kind : root.kinds)
    std::erase_if(
        roots_[absl::StrCat(root.main_op, " ", kind)],
        [&](const Entry& other) { return other.finding == &finding; });
}

template <typename Test>
const Finding* RootIndex::FindMostSpecific(const Entry& wanted,
                                           Test test) const {
  const Finding* best = nullptr;
  for (const std::string& kind : wanted.kinds) {
    const auto list = roots_.find(absl::StrCat(wanted.main_op, " ", kind));
    if (list == roots_.end()) continue;
    for (const Entry& root : list->second) {
      if ((best == nullptr || root.finding->parsed_signature().size() >
                                  best->parsed_signature().size()) &&
          root.finding->graph().api == wanted.finding->graph().api &&
          root.finding->signature() != wanted.finding->signature() &&
          root.finding->parsed_signature().kind ==
              wanted.finding->parsed_signature().kind &&
          OperandStridesAgree(root, wanted) && test(root))
        best = root.finding;
    }
  }
  return best;
}

bool RootIndex::OperandStridesAgree(const Entry& root, const Entry& other) {
  return root.operand_stride_traits.empty()
             ? other.operand_stride_traits.empty()
             : std::ranges::includes(other.operand_stride_traits,
                                     root.operand_stride_traits);
}

bool RootIndex::IsRootOf(const Entry& root, const Entry& other) {
  const Finding& a = *root.finding;
  const Finding& b = *other.finding;
  if (!ShareAnEngine(a.failure, b.failure) ||
      a.parsed_signature().site != b.parsed_signature().site ||
      !ExtentsAgree(a.extent, b.extent))
    return false;
  const auto is_in_other = [&](Family family) {
    return std::ranges::any_of(
        b.parsed_signature().families, [&](Family of_other) {
          return FamilyAsRunBy(b, of_other) == FamilyAsRunBy(a, family);
        });
  };
  if (!std::ranges::all_of(a.parsed_signature().families, is_in_other))
    return false;
  const bool needs_its_trigger =
      std::ranges::find_first_of(other.needed, root.kinds) !=
      other.needed.end();
  // Two findings with the same triggers are one bug. Their other traits may
  // only be what makes cuDNN offer this engine for each graph.
  if (needs_its_trigger && root.needed == other.needed && !a.cut_short &&
      !b.cut_short)
    return true;
  return std::ranges::includes(other.kinds, root.kinds) &&
         (root.kinds == other.kinds || needs_its_trigger);
}

const Finding* RootIndex::RootOf(const Finding& reduced) const {
  const Entry wanted = EntryFor(reduced);
  if (!reduced.is_confirmed_and_reduced() || wanted.main_op.empty())
    return nullptr;
  return FindMostSpecific(
      wanted, [&](const Entry& root) { return IsRootOf(root, wanted); });
}

const Finding* RootIndex::LikelyRootOf(const Finding& raw) const {
  return FindMostSpecific(EntryFor(raw), [&](const Entry& root) {
    return ShareAnEngine(root.finding->failure, raw.failure) &&
           !raw.ruled_out.contains(RuleIdOf(root.finding->Id())) &&
           root.finding->parsed_signature().Explains(raw.parsed_signature());
  });
}

const Finding* RootIndex::FindWithSameUnsupportedGraph(
    const Finding& reduced) const {
  if (by_unsupported_graph_.empty() || !reduced.is_confirmed_and_reduced())
    return nullptr;
  const auto [first, last] =
      by_unsupported_graph_.equal_range(UnsupportedGraphKeyOf(reduced));
  const auto other = std::find_if(first, last, [&](const auto& entry) {
    return entry.second->signature() != reduced.signature();
  });
  return other == last ? nullptr : other->second;
}

bool RootIndex::AssignToCause(Finding& finding) const {
  if (const Finding* root = finding.is_raw() ? nullptr : RootOf(finding)) {
    JoinCause(*root, Match::kSame, finding);
    finding.tested = true;
    // The experiment that ruled this cause out was made on the case before its
    // reduction, so it does not hold any more.
    finding.ruled_out.erase(RuleIdOf(root->Id()));
    return true;
  }
  const bool is_guess = finding.is_raw() || finding.cut_short;
  const Finding* root =
      is_guess ? LikelyRootOf(finding) : FindWithSameUnsupportedGraph(finding);
  if (root == nullptr) return false;
  JoinCause(*root, Match::kLikely, finding);
  finding.tested = !is_guess;
  return true;
}

void JoinCause(const Finding& other, Match match, Finding& finding) {
  finding.variant_of = other.is_attributed() ? other.variant_of : other.Id();
  finding.known_issue = other.known_issue;
  finding.known_as = other.known_as;
  finding.known_title = other.known_title;
  finding.known_releases = other.known_releases;
  finding.known_last_working = other.known_last_working;
  finding.match = other.is_attributed() ? std::max(match, other.match) : match;
}

}  // namespace tensorsift::triage
