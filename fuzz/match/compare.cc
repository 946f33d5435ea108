// Holds the table of rules by which a failure is compared with a bug. Change a
// rule only together with a labelled finding in tests/data/findings.

#include "fuzz/match/compare.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "engine/graph/op_spec.h"
#include "fuzz/judge/signing.h"
#include "fuzz/match/trigger_kind.h"

namespace tensorsift::match {

namespace {

using std::ranges::includes;

bool IsOp(const std::string& kind) { return kind.starts_with("op:"); }

bool Differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

bool AreComplete(const Fingerprint& a, const Fingerprint& b) {
  return a.reduction == Reduction::kComplete &&
         b.reduction == Reduction::kComplete;
}

// A failure and one sighting of a bug. Each public method is one rule's test.
class Pair {
 public:
  Pair(const Fingerprint& failure, const Fingerprint& sighting,
       const KnownIssue* issue)
      : now_(failure), then_(sighting), issue_(issue) {}

  bool OtherLibrary() const {
    return now_.library != then_.library || now_.api != then_.api;
  }
  bool SameInvalidInput() const {
    return IsInvalid() && SameSignature() && !InFunction();
  }
  bool SameUncheckedConstraint() const {
    return !now_.unchecked_constraint.empty() &&
           now_.unchecked_constraint == then_.unchecked_constraint;
  }
  bool SameFunctionAndTrigger() const {
    return SameFunction() && (issue_ == nullptr || MeetsRule() ||
                              (IsInvalid() && issue_->when.empty()));
  }
  bool SameFunctionOnInvalidInput() const {
    return SameFunction() && IsInvalid();
  }
  bool OtherManner() const { return DifferInManner(now_, then_); }

  // A known issue about rounding or about certain values needs such data.
  bool OtherData() const {
    // A sum whose order varies may round on any data.
    if (issue_ == nullptr || !now_.of_case || SameSignature() ||
        then_.signature.kind == Verdict::kNondeterministic)
      return false;
    if (issue_->depends_on_data) return !issue_->MayShowOn(now_.of_case->data);
    return issue_->numerical &&
           (!now_.symptoms.verdicts.contains(
                std::string(Name(Verdict::kMismatch))) ||
            now_.of_case->has_unwritten ||
            (now_.extent != Extent::kSlight && !now_.of_case->may_round));
  }

  // An op that only moves data is handled above the engines.
  bool SameRefusalOfOneOp() const {
    const auto is_shared_move = [&](const std::string& kind) {
      return IsOp(kind) && then_.triggers.contains(kind) &&
             FindOpSpec(TraitNamed(kind).value())->family == Family::kMovement;
    };
    return SameStatus() && AreComplete(now_, then_) &&
           std::ranges::any_of(now_.triggers, is_shared_move);
  }

  // One missing check lets a graph through to every engine. Strides are left
  // out, because each engine checks those for itself.
  bool SameUnsupportedGraph() const {
    return now_.of_case && now_.of_case->documented != Documented::kYes &&
           !OnItsEngine() &&
           (!then_.of_case || then_.of_case->documented == Documented::kNo) &&
           !then_.triggers.empty() &&
           std::ranges::none_of(then_.triggers,
                                [](const std::string& kind) {
                                  return kind.ends_with(kStridesKind);
                                }) &&
           (SameSymptom() ||
            (then_.of_case && now_.triggers == then_.triggers &&
             now_.extent != Extent::kSlight)) &&
           SameOps() && !OtherTrigger() && SameTriggers() && FitsByKinds();
  }

  // Many engines do not make one mistake independently. It is in the code that
  // describes the problem to all of them, which a family's ops share. A graph's
  // types may leave it with only a few of those engines.
  bool SameFaultOfManyEngines() const {
    const auto covers = [](const Fingerprint& many, const Fingerprint& other) {
      constexpr size_t kMany = 4;
      const auto is_listed = [&](const std::string& engine) {
        return std::ranges::count(many.engines, engine) > 0;
      };
      return many.engines.size() >= kMany &&
             (other.engines.size() >= kMany ||
              std::ranges::all_of(other.engines, is_listed));
    };
    return HaveSameNeeds() && now_.families == then_.families &&
           (covers(now_, then_) || covers(then_, now_));
  }

  // The frontend reads a graph back, and passes on overridden shapes, in the
  // same way for every engine.
  bool SameUseOfFrontend() const {
    return HaveSameNeeds() && now_.families == then_.families &&
           std::ranges::all_of(now_.needs, IsUseOfFrontend);
  }

  bool OtherEngine() const { return !OnItsEngine(); }

  // The case still failed without a trait that the other one cannot do without.
  // Whether rounding shows in a few elements is a matter of chance.
  bool OtherTrigger() const {
    if (issue_ != nullptr && issue_->numerical &&
        now_.extent == Extent::kSlight)
      return false;
    return !includes(KindsOf(now_), then_.needs) ||
           std::ranges::any_of(now_.needs, [&](const std::string& kind) {
             // A signature lacks the traits that are not notable, but a rule
             // names any type that it needs.
             return !KindsOf(then_).contains(kind) &&
                    (then_.of_case || now_.triggers.contains(kind) ||
                     (kind.starts_with("type:") && !IsAllInF16())) &&
                    !RuleNames(kind);
           });
  }

  // A reduction replaces each op that does not matter with a plain one.
  bool OtherFusedOp() const {
    std::vector<std::string> odd;
    std::ranges::set_symmetric_difference(now_.triggers, then_.triggers,
                                          std::back_inserter(odd));
    return issue_ == nullptr && AreComplete(now_, then_) &&
           std::ranges::any_of(odd, IsOp);
  }

  bool OtherOperand() const {
    return now_.of_case && then_.of_case &&
           (then_.of_case->operand_strides.empty()
                ? !now_.of_case->operand_strides.empty()
                : !includes(now_.of_case->operand_strides,
                            then_.of_case->operand_strides));
  }

  bool OtherExtent() const {
    return AreReduced() && now_.extent != Extent::kUnknown &&
           then_.extent != Extent::kUnknown && now_.extent != then_.extent;
  }

  bool SameReducedSignature() const {
    return issue_ == nullptr && AreReduced() && SameSignature();
  }

  bool SameReducedTriggers() const {
    return issue_ == nullptr && then_.reduction == Reduction::kComplete &&
           SameSymptom() && SameOps() && SameTriggers();
  }

  // A sighting without a trigger explains only its own signature. It would
  // otherwise hide every other bug of its engine.
  bool HasEveryTrigger() const {
    return (issue_ == nullptr || IsInvalid() || MeetsRule()) &&
           (SameSignature() ||
            (SameSymptom() && SameOps() && !then_.triggers.empty() &&
             HasTraitsWhere(IsDistinctive)));
  }

  // The case may fail for a trait that there was no time to test.
  bool UnfinishedReduction() const {
    return issue_ == nullptr && now_.reduction == Reduction::kCutShort &&
           std::ranges::find_first_of(now_.needs, then_.triggers) ==
               now_.needs.end();
  }

  // If a graph that NVIDIA lists as unsupported fails without any trigger, the
  // traits that no experiment has shown to matter add nothing.
  bool SamePlainUnsupportedGraph() const {
    return then_.of_case && then_.of_case->documented == Documented::kNo &&
           then_.triggers.empty() && AreComplete(now_, then_) &&
           now_.needs.empty() && SameSymptom() && SameOps() &&
           HasTraitsWhere([](const Trait&) { return true; });
  }

  // One bad input may crash in several places, so the site may differ. A launch
  // with wrong sizes may be refused for one graph and fault for another, and a
  // kernel that misreads a size may loop for ever.
  bool FitsRule() const {
    if (issue_ == nullptr || IsInvalid() || !MeetsRule()) return false;
    const std::optional<Verdict> was = then_.signature.kind;
    if (!was || was == now_.signature.kind) return true;
    const auto has = [&](Verdict verdict) {
      return now_.symptoms.verdicts.contains(std::string(Name(verdict)));
    };
    return AreReduced() &&
           ((was == Verdict::kExecuteError && has(Verdict::kDeviceFault)) ||
            (was == Verdict::kMismatch && has(Verdict::kHang) &&
             !then_.triggers.empty()));
  }

  bool FitsRuleWithLikeTriggers() const {
    return issue_ != nullptr && !then_.triggers.empty() && SameSymptom() &&
           SameOps() && SameTriggers() && FitsByKinds();
  }

  // Sampled knobs reach engines that the heuristics offer for few graphs.
  bool RoundsAsWithSampledKnobs() const {
    return issue_ != nullptr && issue_->numerical && AreReduced() &&
           now_.extent == Extent::kSlight && SameFirstEngine() && SameOps() &&
           then_.triggers == std::set<std::string>{"knob_seed"};
  }

 private:
  static const std::set<std::string>& KindsOf(const Fingerprint& of) {
    return of.of_case ? of.of_case->trait_kinds : of.triggers;
  }

  // Whether the failure has each of the sighting's traits for which `counts`
  // holds.
  bool HasTraitsWhere(bool (*counts)(const Trait&)) const {
    return std::ranges::all_of(then_.signature.traits, [&](const Trait& trait) {
      return !counts(trait) || std::ranges::count(now_.signature.traits,
                                                  trait.id, &Trait::id) > 0;
    });
  }

  // Whether experiments have shown that both failures need the same traits.
  bool HaveSameNeeds() const {
    const auto needs_of = [](const Fingerprint& of) {
      std::set<std::string> needs = of.needs;
      if (of.of_case && of.of_case->computes_filter &&
          needs.erase("output_strides") > 0)
        needs.insert("filter_strides");
      return needs;
    };
    return issue_ == nullptr && AreComplete(now_, then_) && SameSymptom() &&
           !now_.needs.empty() && needs_of(now_) == needs_of(then_);
  }

  // Many engines take only f16, so a graph may need it just to get its engine.
  bool IsAllInF16() const {
    return std::ranges::none_of(KindsOf(now_), [](const std::string& kind) {
      return kind.starts_with("type:") && kind != "type:f16";
    });
  }

  bool IsInvalid() const { return now_.of_case && !now_.of_case->is_valid; }
  bool AreReduced() const {
    return now_.reduction != Reduction::kNone &&
           then_.reduction != Reduction::kNone;
  }
  bool InFunction() const { return judge::IsCrashInFunction(now_.signature); }
  bool SameFunction() const { return InFunction() && SameSignature(); }
  bool SameStatus() const {
    return !now_.status.empty() && now_.status == then_.status;
  }
  bool SameFirstEngine() const {
    return !now_.engines.empty() && !then_.engines.empty() &&
           now_.engines.front() == then_.engines.front();
  }
  bool SameSignature() const { return now_.signature == then_.signature; }
  bool SameSymptom() const {
    return now_.signature.kind == then_.signature.kind &&
           now_.signature.site == then_.signature.site;
  }

  // Only a reduced case has no ops besides those that matter. The ops of one
  // family share an engine's checks before a launch.
  bool SameOps() const {
    const auto is_in_failure = [&](Family family) {
      return std::ranges::count(now_.families, family) > 0;
    };
    if (then_.families.empty() || now_.families.empty())
      return then_.families == now_.families;
    return now_.families.front() == then_.families.front() &&
           (now_.main_ops == then_.main_ops || SameStatus()) &&
           (AreReduced() && issue_ == nullptr
                ? now_.families == then_.families
                : std::ranges::all_of(then_.families, is_in_failure));
  }

  // Data may hide a gross error by chance, so a pattern alone is no other bug.
  bool SameTriggersOnOtherData() const {
    std::set<std::string> triggers = now_.triggers;
    return now_.extent != Extent::kSlight && !then_.triggers.empty() &&
           std::erase_if(triggers, IsOrdinaryData) > 0 &&
           triggers == then_.triggers;
  }

  // Traits that are not needed may only be what makes cuDNN offer the engine.
  bool SameTriggers() const {
    return now_.reduction == Reduction::kComplete &&
           (now_.triggers == then_.triggers || SameTriggersOnOtherData() ||
            (!now_.needs.empty() && now_.needs == then_.needs) ||
            (!then_.triggers.empty() &&
             includes(now_.triggers, then_.triggers) &&
             std::ranges::find_first_of(now_.needs, then_.triggers) !=
                 now_.needs.end()));
  }

  // A failure is described on its first engine, and other engines may fail for
  // reasons of their own. Only a reduced failure lists all that fail.
  bool OnItsEngine() const {
    const auto lists_first_of = [](const Fingerprint& list,
                                   const Fingerprint& of) {
      return std::ranges::count(list.engines, of.engines.front()) > 0;
    };
    if (issue_ != nullptr && now_.engines.empty())
      return issue_->engines.empty() || SameSymptom();
    if (issue_ != nullptr)
      return issue_->Covers(now_.engines.front(), now_.route) ||
             issue_->Covers(now_.plan, now_.route);
    if (now_.engines.empty() || then_.engines.empty())
      return SameSignature() || now_.engines == then_.engines;
    return lists_first_of(then_, now_) &&
           (!AreReduced() || lists_first_of(now_, then_));
  }

  bool MeetsRule() const {
    return now_.of_case &&
           std::ranges::any_of(issue_->when, [&](const Condition& condition) {
             return condition.IsMetBy(now_.of_case->families,
                                      now_.of_case->traits);
           });
  }

  // Whether the graph has a trait of each kind that the issue's rule asks for.
  // Some triggers, such as head sizes, are in no signature.
  // A rule names the ranks and the types on which its bug was seen, and the
  // same engine may have the bug for others.
  bool FitsByKinds() const {
    const auto has = [&](const std::string& name) {
      const Trait trait = TraitNamed(name);
      return KindsOf(now_).contains(OperandTriggerKindOf(trait)) ||
             (SameFirstEngine() && IsUsualRankOrType(trait));
    };
    return issue_ == nullptr ||
           (!issue_->numerical && !issue_->depends_on_data &&
            now_.extent != Extent::kSlight &&
            std::ranges::any_of(issue_->when, [&](const Condition& condition) {
              return std::ranges::all_of(condition.all, has) &&
                     (condition.any.empty() ||
                      std::ranges::any_of(condition.any, has));
            }));
  }

  bool RuleNames(const std::string& kind) const {
    const auto is_of_kind = [&](const std::string& name) {
      return OperandTriggerKindOf(TraitNamed(name)) == kind;
    };
    return issue_ != nullptr &&
           std::ranges::any_of(issue_->when, [&](const Condition& condition) {
             return std::ranges::any_of(condition.all, is_of_kind) ||
                    std::ranges::any_of(condition.any, is_of_kind);
           });
  }

  const Fingerprint& now_;
  const Fingerprint& then_;
  const KnownIssue* issue_;
};

struct Rule {
  bool (Pair::*holds)() const;
  Comparison result;
};

// The first rule that holds decides.
constexpr auto kRules = std::to_array<Rule>({
    {&Pair::OtherLibrary,
     {Strength::kApart, "they are in different libraries or APIs"}},
    {&Pair::SameInvalidInput,
     {Strength::kSame, "they fail alike on the same invalid input"}},
    {&Pair::SameFunctionAndTrigger,
     {Strength::kSame, "they crash in the same function"}},
    {&Pair::SameFunctionOnInvalidInput,
     {Strength::kLikely, "an invalid graph crashes in the same function"}},
    {&Pair::OtherManner,
     {Strength::kApart,
      "other outputs are wrong, or they are wrong in another way"}},
    {&Pair::OtherData,
     {Strength::kApart, "the issue does not show on such data"}},
    {&Pair::SameReducedSignature,
     {Strength::kSame, "they reduce to the same signature"}},
    {&Pair::SameRefusalOfOneOp,
     {Strength::kLikely, "the same op makes both fail with the same status"}},
    {&Pair::SameUnsupportedGraph,
     {Strength::kLikely,
      "one missing check lets both unsupported graphs through"}},
    {&Pair::SameFaultOfManyEngines,
     {Strength::kLikely, "the same trigger makes many engines fail on both"}},
    {&Pair::SameUseOfFrontend,
     {Strength::kLikely, "the same use of the frontend makes both fail"}},
    {&Pair::OtherEngine, {Strength::kApart, "they fail on different engines"}},
    {&Pair::OtherTrigger,
     {Strength::kApart, "one needs a trait that the other fails without"}},
    {&Pair::OtherFusedOp,
     {Strength::kApart, "one needs an op that the other fails without"}},
    {&Pair::OtherOperand,
     {Strength::kApart, "different operands have unusual strides"}},
    {&Pair::OtherExtent,
     {Strength::kApart,
      "one has a few wrong elements, and the other has many"}},
    {&Pair::SameReducedTriggers,
     {Strength::kSame,
      "they reduce to the same triggers on the same engine and op"}},
    {&Pair::UnfinishedReduction,
     {Strength::kApart, "its reduction ended before it had found a trigger"}},
    {&Pair::SamePlainUnsupportedGraph,
     {Strength::kLikely, "that unsupported graph fails without any trigger"}},
    {&Pair::HasEveryTrigger,
     {Strength::kLikely,
      "it has every trigger of that bug, and fails alike on the same engine"}},
    {&Pair::SameUncheckedConstraint,
     {Strength::kPossible, "both graphs break the same unchecked constraint"}},
    {&Pair::FitsRule,
     {Strength::kPossible, "the issue's rule fits its graph and its engine"}},
    {&Pair::FitsRuleWithLikeTriggers,
     {Strength::kPossible,
      "it reduces to triggers of the same kind on the issue's engine"}},
    {&Pair::RoundsAsWithSampledKnobs,
     {Strength::kPossible,
      "its engine rounds in the same way with sampled knobs"}},
});

}  // namespace

bool DifferInManner(const Fingerprint& a, const Fingerprint& b) {
  if (!a.of_case || !b.of_case) return false;
  const bool are_reduced =
      a.reduction != Reduction::kNone && b.reduction != Reduction::kNone;
  const bool needs_differ = AreComplete(a, b) && a.signature == b.signature &&
                            (!includes(a.of_case->trait_kinds, b.needs) ||
                             !includes(b.of_case->trait_kinds, a.needs));
  return needs_differ || Differ(a.status, b.status) ||
         Differ(a.wrong_output, b.wrong_output) ||
         (a.extent == Extent::kSlight) != (b.extent == Extent::kSlight) ||
         (are_reduced && a.of_case->has_prologue && b.of_case->has_prologue &&
          a.of_case->has_prologue != b.of_case->has_prologue);
}

Comparison Compare(const Fingerprint& failure, const Bug& bug) {
  Comparison best{Strength::kApart, "they have no trigger in common"};
  for (const Fingerprint& sighting : bug.sightings) {
    const Pair pair(failure, sighting, bug.issue);
    const auto* rule = std::ranges::find_if(
        kRules, [&](const Rule& each) { return (pair.*each.holds)(); });
    if (rule != kRules.end() && (best.strength == Strength::kApart ||
                                 rule->result.strength > best.strength))
      best = rule->result;
  }
  if (best.strength > Strength::kPossible && bug.symptoms &&
      (!includes(bug.symptoms->verdicts, failure.symptoms.verdicts) ||
       (failure.symptoms.default_plan && !bug.symptoms->default_plan)))
    return {
        Strength::kPossible,
        "it is alike, but has another verdict or newly hits the default plan"};
  return best;
}

}  // namespace tensorsift::match
