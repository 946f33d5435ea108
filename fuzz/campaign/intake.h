#ifndef TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_

#include <functional>
#include <string>

#include <absl/status/status.h>

#include "fuzz/campaign/classifier.h"
#include "fuzz/store/store.h"
#include "fuzz/triage/triage.h"

namespace tensorsift {

// Files failures, and what triage makes of them, under their causes.
class Intake {
 public:
  // It reconsiders what the store holds already.
  Intake(Store& store, Classifier classifier,
         std::function<void(const Finding&)> on_new_cause);

  absl::Status Submit(const Finding& raw);
  absl::Status TakeIn(const Finding& input, Triaged triaged);

 private:
  absl::Status SubmitPart(Finding raw);
  absl::Status Keep(const Finding& input, Triaged& triaged);
  void MoveVariants(const std::string& from, const Finding& to);
  void GatherUnder(const Finding& root);

  Store& store_;
  Classifier classifier_;
  std::function<void(const Finding&)> on_new_cause_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_INTAKE_H_
