// Turns failing plans and known issues into an errata file, which makes PyTorch
// skip those plans.

#ifndef TENSORSIFT_FUZZ_ERRATA_MAKE_ERRATA_H_
#define TENSORSIFT_FUZZ_ERRATA_MAKE_ERRATA_H_

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/gate/results.h"
#include "fuzz/setup/run_config.h"

namespace tensorsift::errata {

struct ErrataConfig : setup::RunConfig {
  // Results of `gate --save`. If a result has cases of the user's own, only
  // those count.
  std::vector<gate::Results> saved;
  // Cases that are run now, on every plan.
  std::vector<gate::CaseResult> cases;
};

// Something about one case that the errata file does not cover.
struct ErrataGap {
  std::string case_name;
  std::string plan;  // Empty if it is not about one plan.
  std::string reason;
};

struct ErrataResult {
  nlohmann::json file;  // The content for CUDNN_ERRATA_JSON_FILE.
  size_t rules = 0;     // Not counting the copies of PyTorch's own rules.
  // Failures and known issues that the file's format cannot express.
  std::vector<ErrataGap> not_expressed;
  // Cases whose results were not checked although there is a GPU.
  std::vector<ErrataGap> not_checked;
  // Sentences on cases that the file deprives of plans that passed.
  std::vector<std::string> warnings;
  // Whether cases were given that could not be executed for want of a GPU.
  bool lacked_gpu = false;
};

// Starts a worker only if the config has cases to run.
absl::StatusOr<ErrataResult> MakeErrata(ErrataConfig config);

}  // namespace tensorsift::errata

#endif  // TENSORSIFT_FUZZ_ERRATA_MAKE_ERRATA_H_
