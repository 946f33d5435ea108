// `tensorsift merge`: merges campaigns, or the shards of a gate, and prints the
// result as `fuzz` or `gate` does.

#include "engine/graph/status_macros.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/shared_output.h"

namespace tensorsift::cli {

absl::Status MergeCommand(const WithJson<merge::MergeConfig>& arguments,
                          Account& account) {
  TS_ASSIGN_OR_RETURN(const merge::MergeKind kind,
                      merge::KindOfMerge(arguments));
  if (kind == merge::MergeKind::kGateShards) {
    const merge::MergedGate merged = merge::MergeGateFolders(arguments);
    ReportGate(merged.run, merged.decision, arguments.json, account);
    return merged.write_error;
  }
  const merge::MergedCampaign merged = merge::MergeCampaignFolders(arguments);
  for (const absl::Status& error : merged.errors) account.Report(error);
  for (const auto& [folder, why] : merged.not_checked)
    account.NotChecked(folder, why);
  if (merged.store.ok())
    ReportCampaign(*merged.store, /*end=*/{}, /*options=*/{}, arguments.json,
                   account);
  return merged.store.status();
}

}  // namespace tensorsift::cli
