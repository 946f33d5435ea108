// Attributes a finding to a cause, a known issue or the baseline, as far as
// that is possible without running anything.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_

#include <vector>

#include "fuzz/match/known_bugs.h"
#include "fuzz/store/catalog.h"

namespace tensorsift::campaign {

// Compares findings with the campaign's own catalog, the known issues and the
// baseline. All three must outlive this object.
class Classifier {
 public:
  // `baseline` may be null.
  Classifier(const store::Catalog& own, const KnownIssues& issues,
             const store::Catalog* baseline)
      : own_(&own), issues_(&issues), known_(issues), baseline_(baseline) {}

  // Splits a newly reported failure into one finding for each bug that its
  // engines are likely to have.
  std::vector<triage::Finding> Split(const triage::Finding& raw) const;

  // If the finding is unattributed, gives it the likeliest explanation: a cause
  // of this campaign, or else a known issue that no experiment has ruled out.
  // Then it compares the finding with the baseline.
  void Classify(triage::Finding& finding) const;
  // Like Classify, for a finding that an earlier run stored. The known issues
  // and the baseline may have changed since then.
  void Reclassify(triage::Finding& finding) const;

 private:
  // Attributes the finding to the closest known issue that is not ruled out.
  void AttributeToKnownIssue(triage::Finding& finding) const;
  // Records whether the baseline has the finding's bug, with the same symptoms.
  void CompareWithBaseline(triage::Finding& finding) const;

  const store::Catalog* own_;
  const KnownIssues* issues_;
  match::KnownBugs known_;
  const store::Catalog* baseline_;
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
