// Folds the folders of tasks that ran side by side into one campaign, or one
// gate.

#include "fuzz/store/merge.h"

#include <algorithm>
#include <iostream>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/gate_summary.h"
#include "fuzz/cli/summary.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/gate/shards.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/report/gate_reports.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {
namespace {

absl::Status CheckFolders(const MergeArguments& arguments) {
  if (!ListFolder(arguments.out).value_or(std::vector<Path>()).empty())
    return absl::InvalidArgumentError(absl::StrCat(
        arguments.out.string(), " is not empty; merge into a new folder"));
  std::set<Path> seen;
  for (const Path& folder : arguments.folders) {
    if (std::error_code ignored;
        !seen.insert(std::filesystem::weakly_canonical(folder / "", ignored))
             .second)
      return absl::InvalidArgumentError(
          absl::StrCat(folder.string(), " is given twice"));
  }
  return absl::OkStatus();
}

absl::Status MergeGate(const MergeArguments& arguments, Account& account) {
  std::vector<Shard> shards;
  absl::Status status;
  for (const Path& folder : arguments.folders) {
    if (!Exists(folder / kShardFile)) continue;
    const absl::StatusOr<std::string> text = ReadFile(folder / kShardFile);
    absl::StatusOr<Shard> shard = text.ok() ? ParseShard(*text) : text.status();
    if (shard.ok()) {
      shards.push_back(*std::move(shard));
    } else {
      status.Update(absl::InvalidArgumentError(
          absl::StrCat((folder / kShardFile).string(),
                       " is not a gate's shard: ", shard.status().message())));
    }
  }
  GateRun run = JoinShards(shards);
  if (!status.ok()) run.error = status;
  if (!shards.empty() && shards.front().against.empty())
    std::cerr << "tensorsift: warning: these shards are of an older release, "
                 "and do not say which baseline they ran against\n";
  const Decision decision = Decide(run);
  PrintGate(run, decision, arguments.json);
  absl::Status written = MakeFolder(arguments.out);
  if (run.error.ok())
    written.Update(
        WriteFile(arguments.out / kShardFile, FormatResults(run.results)));
  written.Update(
      WriteGateReports(run, decision,
                       {arguments.out / "gate.xml", arguments.out / "gate.md",
                        arguments.out / "gate.html"}));
  SettleGate(run, decision, account);
  return written;
}

absl::Status CheckAlike(const Store& first, const Store& other) {
  const Environment& a = first.environment();
  const Environment& b = other.environment();
  if (a.HasCudnnOf(b) && a.mlir == b.mlir) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      first.folder().string(), " ran on ", Describe(a), ", and ",
      other.folder().string(), " on ", Describe(b), "; they cannot be merged"));
}

// A merge that is cut short must not look like a whole one, so the folder gets
// its name last. Of two merges into one folder, the second to get there fails.
absl::StatusOr<Store> WriteCampaign(std::vector<Store>& parts,
                                    bool is_unfinished, const Path& out) {
  const Path folder = FollowLinks((out / "").parent_path());
  const Path parent = std::filesystem::absolute(folder).parent_path();
  TS_RETURN_IF_ERROR(MakeFolder(parent));
  const ScratchFolder scratch(parent);
  const Path partial = scratch.path() / "merged";
  TS_ASSIGN_OR_RETURN(Store merged,
                      Store::Open(partial, parts.front().environment()));
  merged.set_unfinished(is_unfinished);
  TS_RETURN_IF_ERROR(MergeCampaigns(parts, merged));
  PrintWarnings(merged);
  TS_RETURN_IF_ERROR(WriteFile(partial / kPageName, RenderPage(merged)));
  TS_RETURN_IF_ERROR(merged.Rename(folder));
  return merged;
}

// A task that never started leaves its folder empty, and that is no stray.
bool IsStray(const Path& folder) {
  return Exists(folder) && !Exists(folder / kStateFile) &&
         !IsFolder(folder / kFindingsFolder) &&
         !ListFolder(folder).value_or(std::vector{folder}).empty();
}

// Enters what keeps a campaign from counting as a whole one.
void SettlePart(const Store& part, Account& account) {
  const Tally& tally = part.tally();
  const int64_t checked =
      part.environment().gpu.empty() ? tally.cases : tally.plan_runs;
  ReportLostFindings(part, account);
  if ((checked == 0 && !part.lost_counts()) ||
      Exists(part.folder() / "harness_errors")) {
    account.Report(absl::InternalError(
        part.folder().string() + " checked nothing, or has harness errors"));
  } else if (part.lost_counts()) {
    account.NotChecked(part.folder(),
                       "its campaign.json is damaged, so nothing shows that it "
                       "ran to its end");
  } else if (part.is_unfinished()) {
    account.NotChecked(
        part.folder(),
        "it is still running, or was stopped before its time was up");
  }
}

absl::Status MergeCampaign(const MergeArguments& arguments, Account& account) {
  std::vector<Store> parts;
  for (const Path& folder : arguments.folders) {
    if (IsStray(folder)) {
      account.NotChecked(folder, "it is not a campaign's folder");
      continue;
    }
    absl::StatusOr<Store> part = ReadCampaign(folder);
    account.Report(part.status());
    if (!part.ok()) continue;
    SettlePart(*part, account);

    if (part->lost_counts() && part->findings().empty()) continue;
    TS_RETURN_IF_ERROR(
        CheckAlike(parts.empty() ? *part : parts.front(), *part));
    parts.push_back(*std::move(part));
  }
  if (parts.empty())
    return absl::InvalidArgumentError("there is no campaign to merge");
  TS_ASSIGN_OR_RETURN(const Store merged,
                      WriteCampaign(parts, account.has_gaps(), arguments.out));
  const std::vector<Cause> causes = merged.catalog().Causes();
  (arguments.json ? std::cerr : std::cout)
      << Summary(merged, causes, {}, {.json = arguments.json});
  if (arguments.json) std::cout << JsonLine(SummaryJson(merged, causes, {}));
  SettleCauses(merged, causes, account);
  return absl::OkStatus();
}

}  // namespace

absl::Status MergeCommand(const MergeArguments& arguments, Account& account) {
  TS_RETURN_IF_ERROR(CheckFolders(arguments));
  const auto any_has = [&](const char* name) {
    return std::ranges::any_of(arguments.folders, [&](const Path& folder) {
      return Exists(folder / name);
    });
  };
  if (any_has(kShardFile) && any_has(kStateFile))
    return absl::InvalidArgumentError(
        "campaigns and a gate's shards cannot be merged with each other");
  return any_has(kShardFile) ? MergeGate(arguments, account)
                             : MergeCampaign(arguments, account);
}

}  // namespace tensorsift
