// Reads the tasks' folders, checks that they are complete and fit together, and
// writes the merged folder with its reports.

#include "fuzz/merge/merge_folders.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>

#include "engine/graph/status_macros.h"
#include "fuzz/gate/shards.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/report/gate_reports.h"
#include "fuzz/setup/run_config.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/store/merge.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/system/stored_file.h"
#include "fuzz/system/terminal.h"

namespace tensorsift {
namespace {

absl::Status CheckSameLibraries(const CampaignStore& first,
                                const CampaignStore& other) {
  const Environment& a = first.environment();
  const Environment& b = other.environment();
  if (a.HasSameCudnnAs(b) && a.mlir == b.mlir) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      first.folder().string(), " ran on ", Describe(a), ", and ",
      other.folder().string(), " on ", Describe(b), "; they cannot be merged"));
}

// Writes the campaign into a scratch folder and renames that to `out` last, so
// that a merge which is cut short cannot look like a whole one. If two merges
// write to one folder, the second rename fails.
absl::StatusOr<CampaignStore> WriteCampaign(std::vector<CampaignStore>& parts,
                                            bool is_unfinished,
                                            const Path& out) {
  const Path folder = FollowLinks((out / "").parent_path());
  const Path parent = std::filesystem::absolute(folder).parent_path();
  TS_RETURN_IF_ERROR(MakeFolder(parent));
  const ScratchFolder scratch(parent);
  const Path partial = scratch.path() / "merged";
  TS_ASSIGN_OR_RETURN(
      CampaignStore merged,
      CampaignStore::Open(partial, parts.front().environment()));
  merged.set_unfinished(is_unfinished);
  TS_RETURN_IF_ERROR(MergeCampaigns(parts, merged));
  PrintWarnings(merged.warnings());
  TS_RETURN_IF_ERROR(
      WriteFile(partial / kCampaignPageFile, RenderCampaignPage(merged)));
  TS_RETURN_IF_ERROR(merged.Rename(folder));
  return merged;
}

// Whether the folder has files and is not a campaign's. An empty folder does
// not count, since a task that never started leaves one.
bool HoldsSomethingElse(const Path& folder) {
  return Exists(folder) && !Exists(folder / kStateFile) &&
         !IsFolder(folder / kFindingsFolder) &&
         !ListFolder(folder).value_or(std::vector{folder}).empty();
}

// Records whatever keeps one task's campaign from counting as complete.
void RecordProblemsOf(const CampaignStore& part, MergedCampaign& merged) {
  const Tally& tally = part.tally();
  const int64_t checked =
      part.environment().gpu.empty() ? tally.cases : tally.plan_runs;
  merged.not_checked.insert(merged.not_checked.end(), part.losses().begin(),
                            part.losses().end());
  if ((checked == 0 && !part.lost_counts()) ||
      Exists(part.folder() / "harness_errors")) {
    merged.errors.push_back(absl::InternalError(
        part.folder().string() + " checked nothing, or has harness errors"));
  } else if (part.lost_counts()) {
    merged.not_checked.emplace_back(
        part.folder(),
        "its campaign.json is damaged, so nothing shows that it "
        "ran to its end");
  } else if (part.is_unfinished()) {
    merged.not_checked.emplace_back(
        part.folder(),
        "it is still running, or was stopped before its time was up");
  }
}

absl::StatusOr<CampaignStore> MergeParts(const MergeConfig& config,
                                         MergedCampaign& merged) {
  std::vector<CampaignStore> parts;
  for (const Path& folder : config.folders) {
    if (HoldsSomethingElse(folder)) {
      merged.not_checked.emplace_back(folder, "it is not a campaign's folder");
      continue;
    }
    absl::StatusOr<CampaignStore> part = CampaignStore::Read(folder);
    if (!part.ok()) {
      merged.errors.push_back(part.status());
      continue;
    }
    PrintWarnings(part->warnings());
    RecordProblemsOf(*part, merged);
    if (part->lost_counts() && part->findings().empty()) continue;
    TS_RETURN_IF_ERROR(
        CheckSameLibraries(parts.empty() ? *part : parts.front(), *part));
    parts.push_back(*std::move(part));
  }
  if (parts.empty())
    return absl::InvalidArgumentError("there is no campaign to merge");
  return WriteCampaign(
      parts, !merged.errors.empty() || !merged.not_checked.empty(), config.out);
}

}  // namespace

absl::StatusOr<MergeKind> KindOfMerge(const MergeConfig& config) {
  if (!ListFolder(config.out).value_or(std::vector<Path>()).empty())
    return absl::InvalidArgumentError(absl::StrCat(
        config.out.string(), " is not empty; merge into a new folder"));
  std::set<Path> seen;
  for (const Path& folder : config.folders) {
    if (std::error_code ignored;
        !seen.insert(std::filesystem::weakly_canonical(folder / "", ignored))
             .second)
      return absl::InvalidArgumentError(
          absl::StrCat(folder.string(), " is given twice"));
  }
  const auto any_has = [&](const char* name) {
    return std::ranges::any_of(config.folders, [&](const Path& folder) {
      return Exists(folder / name);
    });
  };
  if (any_has(kShardFile) && any_has(kStateFile))
    return absl::InvalidArgumentError(
        "campaigns and a gate's shards cannot be merged with each other");
  return any_has(kShardFile) ? MergeKind::kGateShards : MergeKind::kCampaigns;
}

MergedGate MergeGateFolders(const MergeConfig& config) {
  std::vector<Shard> shards;
  absl::Status status;
  for (const Path& folder : config.folders) {
    if (!Exists(folder / kShardFile)) continue;
    absl::StatusOr<Shard> shard =
        LoadStoredFile(folder / kShardFile, "a gate's shard", ParseShard);
    status.Update(shard.status());
    if (shard.ok()) shards.push_back(*std::move(shard));
  }
  GateRun run = JoinShards(shards);
  if (!status.ok()) run.error = status;
  if (!shards.empty() && shards.front().against.empty())
    PrintWarning(
        "these shards are of an older release, and do not say which baseline "
        "they ran against");
  Decision decision = Decide(run);
  absl::Status written = MakeFolder(config.out);
  if (run.error.ok())
    written.Update(
        WriteFile(config.out / kShardFile, FormatResults(run.results)));
  written.Update(
      WriteGateReports(run, decision,
                       {config.out / "gate.xml", config.out / "gate.md",
                        config.out / "gate.html"}));
  return {std::move(run), std::move(decision), written};
}

MergedCampaign MergeCampaignFolders(const MergeConfig& config) {
  MergedCampaign merged;
  merged.store = MergeParts(config, merged);
  return merged;
}

}  // namespace tensorsift
