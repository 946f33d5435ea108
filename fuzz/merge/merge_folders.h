// Merges the folders of tasks that ran side by side into one campaign, or into
// one gate.

#ifndef TENSORSIFT_FUZZ_MERGE_MERGE_FOLDERS_H_
#define TENSORSIFT_FUZZ_MERGE_MERGE_FOLDERS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/gate/decision.h"
#include "fuzz/store/store.h"

namespace tensorsift::merge {

struct MergeConfig {
  sys::Path out;  // A new or empty folder.
  std::vector<sys::Path> folders;
};

enum class MergeKind : uint8_t { kCampaigns, kGateShards };

// Returns what the folders hold. Fails if they hold both kinds, if one is given
// twice, or if `out` is not empty.
absl::StatusOr<MergeKind> KindOfMerge(const MergeConfig& config);

struct MergedGate {
  gate::GateRun run;
  gate::Decision decision;
  absl::Status write_error;
};

// Joins the shards, and writes the reports into `out`. The joined results are
// written too, unless the run has an error.
MergedGate MergeGateFolders(const MergeConfig& config);

struct MergedCampaign {
  absl::StatusOr<store::CampaignStore>
      store;  // The campaign that was written to `out`.
  // Tasks that could not be read, checked nothing or had harness errors.
  std::vector<absl::Status> errors;
  // Folders of tasks and findings whose results are missing or incomplete, each
  // with the reason.
  std::vector<std::pair<sys::Path, std::string>> not_checked;
};

// Merges what can be read. If there are errors or folders that were not
// checked, the merged campaign is marked as unfinished.
MergedCampaign MergeCampaignFolders(const MergeConfig& config);

}  // namespace tensorsift::merge

#endif  // TENSORSIFT_FUZZ_MERGE_MERGE_FOLDERS_H_
