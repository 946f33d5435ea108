// Keeps the catalog's indices up to date, and works out each cause's
// representative finding, mark and status.

#include "fuzz/store/catalog.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>

#include "fuzz/triage/attribution.h"

namespace tensorsift::store {
namespace {

// Returns a sort key. The finding with the smallest key represents its cause:
// preferably one that is no variant, is matched with certainty, has been
// triaged furthest, fails on the default plan and has a short signature.
auto HeadPreference(const triage::Finding* finding) {
  return std::tuple(
      !finding->variant_of.empty(), finding->match,
      !finding->is_confirmed_and_reduced(), -static_cast<int>(finding->stage),
      !finding->failure.hits_default_plan, finding->parsed_signature().size(),
      absl::string_view(finding->signature()));
}

CauseStatus StatusOf(const Cause& cause) {
  const triage::Finding& head = *cause.head;
  if (cause.mark != nullptr) return cause.mark->status;
  if (triage::IsOfInvalidInput(head.failure)) return CauseStatus::kInvalid;
  if (!head.known_issue.empty())
    return head.match == triage::Match::kSame ? CauseStatus::kKnown
                                              : CauseStatus::kLikely;
  if (!head.known_as.empty()) return CauseStatus::kBaseline;
  return head.stage == triage::Stage::kDone && head.repeats == 0
             ? CauseStatus::kFlaky
             : CauseStatus::kNew;
}

// Returns whether a cause that has reduced to a marked signature is the marked
// bug.
bool IsSameAsMarked(const triage::Finding& head, const std::string& signature,
                    const Mark& mark) {
  match::Fingerprint reduced(Signature::Parse(signature),
                             head.failure.diagnosis.library, head.graph().api);
  const match::Bug marked{.sightings = {reduced}, .symptoms = mark.symptoms};
  reduced.symptoms.Add(head.failure);
  return match::Compare(reduced, marked).strength == match::Strength::kSame;
}

}  // namespace

std::vector<const triage::Finding*> Cause::Members() const {
  std::vector<const triage::Finding*> members = variants;
  if (head != nullptr) members.push_back(head);
  return members;
}

bool Cause::is_head_accounted_for() const {
  const auto is_known = [](const triage::Finding* finding) {
    return !finding->known_issue.empty() ||
           (!finding->known_as.empty() && !finding->came_after_baseline);
  };
  if (mark != nullptr) return true;
  // These findings are grouped by the constraint that they violate, which needs
  // no experiment, so one known finding accounts for them all.
  if (status == CauseStatus::kInvalid)
    return is_known(head) || std::ranges::any_of(variants, is_known);
  // Until a finding is reduced, its likeness to the baseline's finding is only
  // a guess.
  if (status == CauseStatus::kBaseline)
    return is_known(head) && !head->is_raw();
  return is_known(head) && (head->match == triage::Match::kSame ||
                            (head->tested && head->is_confirmed_and_reduced() &&
                             !head->cut_short));
}

int64_t Cause::CountUntested() const {
  return std::ranges::count_if(variants, [&](const triage::Finding* variant) {
    // A mark that was made in this campaign covers the untested variants too. A
    // mark that was carried over from a baseline does not.
    return variant->is_attributed() &&
           variant->match == triage::Match::kLikely && !variant->tested &&
           !triage::IsOfInvalidInput(variant->failure) &&
           (mark == nullptr || mark->is_carried);
  });
}

void Cause::AddSymptomsTo(match::Symptoms& symptoms) const {
  symptoms.Add(head->failure);
  for (const triage::Finding* variant : variants) {
    if (variant->match == triage::Match::kSame) symptoms.Add(variant->failure);
  }
}

std::string CauseKeyOf(const triage::Finding& finding) {
  if (const std::optional<Constraint> rule =
          match::UncheckedConstraintOf(finding.failure))
    return absl::StrCat(Name(finding.parsed_signature().library), " rule ",
                        Name(*rule));
  if (!finding.known_issue.empty()) return "issue " + finding.known_issue;
  return finding.variant_of.empty() ? finding.Id() : finding.variant_of;
}

void FoldCounts(const triage::Finding& from, triage::Finding& into) {
  // The limit keeps finding.json small however long the campaign runs. It does
  // not apply to a pinned finding, whose IDs must all stay valid.
  constexpr size_t kMaxAliases = 100;
  into.count += from.count;
  if (from.first_seen)
    into.first_seen =
        std::min(*from.first_seen, into.first_seen.value_or(*from.first_seen));
  for (const std::string& alias : from.aliases) {
    if (into.aliases.size() < kMaxAliases || from.pinned_in_findings_folder)
      into.aliases.insert(alias);
  }
  // A user may have quoted the ID of a triaged finding, so that ID must stay
  // valid.
  if (!from.is_raw()) into.aliases.insert(from.signature());
  into.aliases.erase(into.signature());
}

std::map<std::string, triage::Finding> Catalog::TakeFindings() && {
  return std::move(findings_);
}

const triage::Finding* Catalog::WithSignature(
    const std::string& signature) const {
  auto found = findings_.find(signature);
  if (const auto alias = aliases_.find(signature);
      found == findings_.end() && alias != aliases_.end())
    found = findings_.find(alias->second);
  return found == findings_.end() ? nullptr : &found->second;
}

const triage::Finding* Catalog::WithId(const std::string& id) const {
  for (const auto& [signature, finding] : findings_) {
    if (finding.Id() == id) return &finding;
  }
  for (const auto& [alias, signature] : aliases_) {
    if (triage::IdOf(alias) == id) return WithSignature(alias);
  }
  return nullptr;
}

const triage::Finding& Catalog::Put(triage::Finding finding) {
  const std::string signature = finding.signature();
  Erase(signature);
  finding.aliases.erase(signature);
  const triage::Finding& kept = findings_[signature] = std::move(finding);
  for (const std::string& alias : kept.aliases) aliases_[alias] = signature;
  causes_[CauseKeyOf(kept)].insert(signature);
  roots_.Add(kept);
  return kept;
}

void Catalog::Erase(const std::string& signature) {
  const auto found = findings_.find(signature);
  if (found == findings_.end()) return;
  const triage::Finding& finding = found->second;
  roots_.Remove(finding);
  for (const std::string& alias : finding.aliases) {
    if (aliases_[alias] == signature) aliases_.erase(alias);
  }
  const auto cause = causes_.find(CauseKeyOf(finding));
  cause->second.erase(signature);
  if (cause->second.empty()) causes_.erase(cause);
  findings_.erase(found);
}

void Catalog::FoldCounts(const triage::Finding& from,
                         const std::string& signature) {
  triage::Finding& into = findings_.at(signature);
  tensorsift::store::FoldCounts(from, into);
  for (const std::string& alias : from.aliases) {
    if (into.aliases.contains(alias)) aliases_[alias] = signature;
  }
  if (into.aliases.contains(from.signature()))
    aliases_[from.signature()] = signature;
}

bool Catalog::AddMark(const Mark& mark) {
  const auto [kept, is_first] = marks_.try_emplace(mark.id, mark);
  if (!is_first && kept->second.time >= mark.time) return false;
  kept->second = mark;
  for (const std::string& signature : mark.signatures)
    marked_.emplace(signature, mark.id);
  return true;
}

std::vector<Mark> Catalog::MarksToCarry() const {
  std::map<std::string, Mark> carried = marks_;
  for (const Cause& cause : Causes()) {
    if (cause.mark != nullptr)
      cause.AddSymptomsTo(carried.at(cause.mark->id).symptoms);
  }
  std::vector<Mark> marks;
  for (auto& [id, mark] : carried) {
    mark.is_carried = true;
    marks.push_back(std::move(mark));
  }
  return marks;
}

const Mark* Catalog::MarkOf(const Cause& cause) const {
  const Mark* latest = nullptr;
  // On another release, an unreduced case with the marked signature may fail
  // for a much wider reason, so a carried mark must be the same bug.
  const auto look_up = [&](const std::string& signature, bool is_reduced) {
    for (auto [entry, end] = marked_.equal_range(signature); entry != end;
         ++entry) {
      const Mark& mark = marks_.at(entry->second);
      if ((!mark.is_carried ||
           (is_reduced && IsSameAsMarked(*cause.head, signature, mark))) &&
          (latest == nullptr || mark.time > latest->time))
        latest = &mark;
    }
  };
  const auto look_at = [&](const triage::Finding* finding) {
    look_up(finding->signature(), !finding->is_raw());
    look_up(finding->baseline_cause, !finding->is_raw());
    for (const std::string& alias : finding->aliases) look_up(alias, false);
  };

  look_at(cause.head);
  for (const triage::Finding* variant : cause.variants) {
    if (variant->match == triage::Match::kSame) look_at(variant);
  }
  return latest;
}

Cause Catalog::CauseWithKey(const std::string& key) const {
  Cause cause;
  const auto signatures = causes_.find(key);
  if (signatures == causes_.end()) return cause;
  for (const std::string& signature : signatures->second)
    cause.count += cause.variants.emplace_back(&findings_.at(signature))->count;
  std::ranges::sort(cause.variants, {}, HeadPreference);
  cause.head = cause.variants.front();
  cause.variants.erase(cause.variants.begin());
  cause.mark = MarkOf(cause);
  cause.status = StatusOf(cause);
  return cause;
}

std::vector<Cause> Catalog::Causes() const {
  using Rank = std::tuple<CauseStatus, bool, int, Verdict, int64_t>;
  std::multimap<Rank, Cause> ranked;
  for (const auto& [key, signatures] : causes_) {
    Cause cause = CauseWithKey(key);
    const triage::Finding& head = *cause.head;
    const Rank rank(cause.status, head.repeats == 0,
                    triage::SeverityRankOf(head),
                    head.failure.diagnosis.verdict, -cause.count);
    ranked.emplace(rank, std::move(cause));
  }
  std::vector<Cause> causes;
  causes.reserve(ranked.size());
  for (auto& [rank, cause] : ranked) causes.push_back(std::move(cause));
  return causes;
}

int64_t CountWith(const std::vector<Cause>& causes, CauseStatus status) {
  return std::ranges::count(causes, status, &Cause::status);
}

}  // namespace tensorsift::store
