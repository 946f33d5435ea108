// Attributes a finding to a cause, a known issue or the baseline, as far as
// that is possible without running anything.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_

#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/store/catalog.h"

namespace tensorsift {

// Compares findings with the campaign's own catalog, the known issues and the
// baseline. All three must outlive this object.
class Classifier {
 public:
  // `baseline` may be null.
  Classifier(const Catalog& own, const KnownIssues& issues,
             const Catalog* baseline)
      : own_(&own), issues_(&issues), baseline_(baseline) {}

  // Splits a newly reported failure into one finding for each bug that its
  // engines are likely to have.
  std::vector<Finding> Split(const Finding& raw) const;

  // If the finding is unattributed, gives it the likeliest explanation: a cause
  // of this campaign, or else a known issue that no experiment has ruled out.
  // Then it compares the finding with the baseline.
  void Classify(Finding& finding) const;
  // Like Classify, for a finding that an earlier run stored. The known issues
  // and the baseline may have changed since then.
  void Reclassify(Finding& finding) const;

 private:
  // Attributes the finding to the closest known issue whose rule fits and that
  // is not ruled out.
  void AttributeByRule(Finding& finding) const;
  // Attributes a reduced finding that no rule fits, and whose graph is not
  // documented, to a known issue with the same trigger. The reduction serves as
  // the experiment.
  void AttributeByTrigger(Finding& finding) const;
  // Records whether the baseline has the finding's bug, with the same symptoms.
  void CompareWithBaseline(Finding& finding) const;

  const Catalog* own_;
  const KnownIssues* issues_;
  const Catalog* baseline_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
