// Folds duplicate findings together, moves variants between causes, and limits
// how many unreduced findings a campaign keeps.

#include "fuzz/campaign/intake.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/judge/signing.h"

namespace tensorsift::campaign {
namespace {

// These limits keep memory and disk bounded however long the campaign runs. The
// first two apply to each cause.
constexpr int64_t kMaxUntestedVariants = 16;
constexpr int64_t kMaxRawVariants = 48;
constexpr int64_t kMaxRawCauses = 1000;

// Returns whether `reduced` duplicates `existing`, which has its signature or
// has that as an alias.
bool IsDuplicateOf(const triage::Finding& reduced,
                   const triage::Finding& existing) {
  return reduced.signature() == existing.signature() ||
         match::Compare(reduced.TakeFingerprint(),
                        {{existing.TakeFingerprint()}})
                 .strength != match::Strength::kApart;
}

// If a stored finding has this one's signature and yet fails in another manner,
// adds the manner to this one's signature, so that both are kept.
void TellApartFromStored(const store::Catalog& catalog,
                         triage::Finding& finding) {
  const auto stored = catalog.findings().find(finding.signature());
  if (stored == catalog.findings().end() ||
      judge::IsCrashInFunction(finding.parsed_signature()))
    return;
  const match::Fingerprint fingerprint = finding.TakeFingerprint();
  if (!match::DifferInManner(fingerprint, stored->second.TakeFingerprint()))
    return;
  Signature& signature = finding.failure.diagnosis.signature;
  signature = Signature::Parse(
      absl::StrCat(signature.text, " [", fingerprint.DescribeManner(), "]"));
}

auto AttributionFieldsOf(const triage::Finding& finding) {
  return std::tie(finding.known_as, finding.known_title, finding.known_releases,
                  finding.variant_of, finding.match, finding.baseline_cause,
                  finding.came_after_baseline);
}

}  // namespace

Intake::Intake(store::CampaignStore& store, Classifier classifier,
               std::function<void(const triage::Finding&)> on_new_cause)
    : store_(store),
      classifier_(std::move(classifier)),
      on_new_cause_(std::move(on_new_cause)) {
  std::vector<std::string> signatures;
  for (const auto& [signature, finding] : store_.findings())
    signatures.push_back(signature);
  for (const std::string& signature : signatures) {
    const triage::Finding& stored = store_.findings().at(signature);
    triage::Finding finding = stored;
    classifier_.Reclassify(finding);
    if (AttributionFieldsOf(finding) == AttributionFieldsOf(stored)) continue;
    store_.UpdateInMemory(finding);
    MoveVariants(finding.Id(), finding);
  }
}

absl::Status Intake::Submit(const triage::Finding& raw) {
  for (triage::Finding& part : classifier_.Split(raw))
    TS_RETURN_IF_ERROR(SubmitPart(std::move(part)));
  return absl::OkStatus();
}

absl::Status Intake::SubmitPart(triage::Finding raw) {
  const store::Catalog& catalog = store_.catalog();
  TellApartFromStored(catalog, raw);
  if (const triage::Finding* existing =
          catalog.WithSignature(raw.signature())) {
    // A failure with a stored signature is only counted. The exception is a
    // finding that did not repeat: the next few cases with its signature
    // replace it, since one of them may repeat.
    constexpr int64_t kMostFlakyCasesTried = 4;
    if (existing->stage != triage::Stage::kDone || existing->repeats > 0 ||
        existing->count >= kMostFlakyCasesTried ||
        existing->signature() != raw.signature() || raw.count == 0) {
      store_.FoldCounts(raw, existing->signature());
      return absl::OkStatus();
    }
    store::FoldCounts(*existing, raw);
    raw.pinned_in_findings_folder = existing->pinned_in_findings_folder;
  }
  classifier_.Classify(raw);
  const store::Cause cause = catalog.CauseWithKey(store::CauseKeyOf(raw));
  if (cause.head == nullptr || cause.head->signature() == raw.signature()) {
    const auto waits = [](const auto& entry) {
      return entry.second.is_raw() && !entry.second.is_attributed();
    };
    if (std::ranges::count_if(store_.findings(), waits) < kMaxRawCauses)
      return store_.Put(raw, {});
    ++store_.tally().failures_not_kept;
    return absl::OkStatus();
  }
  const std::string head = cause.head->signature();
  if (std::ranges::count(cause.variants, false, &triage::Finding::tested) >=
      kMaxUntestedVariants) {
    store_.FoldCounts(raw, head);
    return absl::OkStatus();
  }
  // At the limit, a variant that has been tested is folded into the head to
  // make room, so that new variants are tested throughout the campaign.
  const auto tested =
      std::ranges::find_if(cause.variants, [&](const triage::Finding* variant) {
        return variant->is_raw() && variant->tested &&
               variant->signature() != raw.signature();
      });
  if (tested != cause.variants.end() &&
      std::ranges::count_if(cause.variants, &triage::Finding::is_raw) >=
          kMaxRawVariants) {
    triage::Finding leaving = **tested;
    if (leaving.match == triage::Match::kSame)
      leaving.aliases.insert(leaving.signature());
    store_.FoldCounts(leaving, head);
    TS_RETURN_IF_ERROR(
        store_.Remove(leaving.signature(), store_.findings().at(head)));
  }
  return store_.Put(raw, {});
}

void Intake::MoveVariants(const std::string& from, const triage::Finding& to) {
  // The findings are copied, because each change invalidates the cause.
  std::vector<triage::Finding> variants;
  for (const triage::Finding* member :
       store_.catalog().CauseWithKey(from).Members())
    variants.push_back(*member);
  for (triage::Finding& variant : variants) {
    if (variant.variant_of.empty() || variant.signature() == to.signature())
      continue;
    triage::JoinCause(to, variant.match, variant);
    store_.UpdateInMemory(std::move(variant));
  }
}

void Intake::AttachExplainedFindings(const triage::Finding& root) {
  triage::RootIndex only;
  only.Add(root);
  if (only.empty()) return;
  std::vector<triage::Finding> gathered;
  for (const auto& [signature, finding] : store_.findings()) {
    if (finding.is_attributed() ||
        finding.parsed_signature().kind != root.parsed_signature().kind)
      continue;
    if (triage::Finding variant = finding; only.AssignToCause(variant))
      gathered.push_back(std::move(variant));
  }
  for (const triage::Finding& variant : gathered) {
    store_.UpdateInMemory(variant);
    MoveVariants(variant.Id(), root);
  }
}

absl::Status Intake::ReplaceWithTriaged(const triage::Finding& input,
                                        triage::TriageResult& triaged) {
  triage::Finding& finding = triaged.finding;
  const std::map<std::string, triage::Finding>& findings = store_.findings();
  // While triage ran, the stored finding may have got a higher count, or been
  // replaced.
  const auto old = findings.find(input.signature());
  if (old == findings.end() || old->second.stage != input.stage)
    return absl::OkStatus();
  finding.count = 0;
  store::FoldCounts(old->second, finding);
  if (finding.signature() != input.signature())
    TellApartFromStored(store_.catalog(), finding);
  const bool is_renamed = finding.signature() != input.signature();
  const triage::Finding* existing =
      is_renamed ? store_.catalog().WithSignature(finding.signature())
                 : nullptr;
  if (existing != nullptr && existing->signature() != input.signature() &&
      (finding.is_raw() || (existing->is_confirmed_and_reduced() &&
                            existing->stage >= finding.stage &&
                            IsDuplicateOf(finding, *existing)))) {
    store_.FoldCounts(finding, existing->signature());
    MoveVariants(input.Id(), triage::Finding(*existing));
    return store_.Remove(input.signature(), *existing);
  }
  if (existing != nullptr && existing->signature() == finding.signature())
    store::FoldCounts(*existing, finding);
  finding.count = std::max<int64_t>(finding.count, 1);
  if (is_renamed) {
    // The finding's earlier form is taken out of the index of roots, so that
    // the reduced finding does not become a variant of it.
    triage::Finding former = old->second;
    former.variant_of = finding.Id();
    store_.UpdateInMemory(std::move(former));
  }
  classifier_.Classify(finding);
  TS_RETURN_IF_ERROR(store_.Put(finding, triaged.attachments));
  if (is_renamed) TS_RETURN_IF_ERROR(store_.Remove(input.signature(), finding));
  MoveVariants(input.Id(), finding);
  MoveVariants(finding.Id(), finding);
  AttachExplainedFindings(finding);
  if (input.is_raw() && finding.is_confirmed_and_reduced() &&
      !finding.is_attributed() &&
      store_.catalog().CauseWithKey(store::CauseKeyOf(finding)).status ==
          store::CauseStatus::kNew)
    on_new_cause_(finding);
  return absl::OkStatus();
}

absl::Status Intake::StoreTriageResult(const triage::Finding& input,
                                       triage::TriageResult triaged) {
  TS_RETURN_IF_ERROR(ReplaceWithTriaged(input, triaged));
  for (const triage::Finding& other : triaged.others)
    TS_RETURN_IF_ERROR(Submit(other));
  return store_.SaveChanges();
}

}  // namespace tensorsift::campaign
