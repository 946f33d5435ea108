// What can be said of a finding's cause without running anything.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_

#include <vector>

#include "engine/rules/known_issue.h"
#include "fuzz/store/catalog.h"

namespace tensorsift {

// All that it is given must outlive it.
class Classifier {
 public:
  // `baseline` may be null.
  Classifier(const Catalog& own, const KnownIssues& issues,
             const Catalog* baseline)
      : own_(&own), issues_(&issues), baseline_(baseline) {}

  // A failure that has just come in, as one finding for each likely root.
  std::vector<Finding> Split(const Finding& raw) const;

  // Gives a finding that has no cause the likeliest: one of this campaign, or a
  // known issue that no experiment has ruled out. Then it asks the baseline.
  void Classify(Finding& finding) const;
  // The same for a stored one, as the known issues and the baseline may differ
  // from the last run's.
  void Reconsider(Finding& finding) const;

 private:
  void Suspect(Finding& finding) const;
  void SuspectTheSameRefusal(Finding& finding) const;
  void AskBaseline(Finding& finding) const;

  const Catalog* own_;
  const KnownIssues* issues_;
  const Catalog* baseline_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_CLASSIFIER_H_
