// Stores a campaign's failures, and the results of their triage, under the
// right causes.

#ifndef TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_

#include <functional>
#include <string>

#include <absl/status/status.h>

#include "fuzz/campaign/classifier.h"
#include "fuzz/store/store.h"
#include "fuzz/triage/triage.h"

namespace tensorsift::campaign {

// Decides whether each failure becomes a new finding, a variant, or only a
// count, and keeps the causes consistent as triage changes signatures.
class Intake {
 public:
  // Classifies again the findings that the store already holds.
  Intake(store::CampaignStore& store, Classifier classifier,
         std::function<void(const triage::Finding&)> on_new_cause);

  // Stores or counts a failure that has not been triaged.
  absl::Status Submit(const triage::Finding& raw);
  // Replaces the finding `input` with the result of its triage, and submits any
  // further failures that triage found.
  absl::Status StoreTriageResult(const triage::Finding& input,
                                 triage::TriageResult triaged);

 private:
  absl::Status SubmitPart(triage::Finding raw);
  absl::Status ReplaceWithTriaged(const triage::Finding& input,
                                  triage::TriageResult& triaged);
  // Moves the variants of the finding with the ID `from` to the cause of `to`.
  void MoveVariants(const std::string& from, const triage::Finding& to);
  // Makes each earlier, unattributed finding that `root` explains a variant of
  // it.
  void AttachExplainedFindings(const triage::Finding& root);

  store::CampaignStore& store_;
  Classifier classifier_;
  std::function<void(const triage::Finding&)> on_new_cause_;
};

}  // namespace tensorsift::campaign

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_
