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

namespace tensorsift::merge {
namespace {

absl::Status CheckSameLibraries(const store::CampaignStore& first,
                                const store::CampaignStore& other) {
  const Environment& a = first.environment();
  const Environment& b = other.environment();
  if (a.HasSameCudnnAs(b) && a.mlir == b.mlir) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(first.folder().string(), " ran on ", setup::Describe(a),
                   ", and ", other.folder().string(), " on ",
                   setup::Describe(b), "; they cannot be merged"));
}

// Writes the campaign into a scratch folder and renames that to `out` last, so
// that a merge which is cut short cannot look like a whole one. If two merges
// write to one folder, the second rename fails.
absl::StatusOr<store::CampaignStore> WriteCampaign(
    std::vector<store::CampaignStore>& parts, bool is_unfinished,
    const sys::Path& out) {
  const sys::Path folder = sys::FollowLinks((out / "").parent_path());
  const sys::Path parent = std::filesystem::absolute(folder).parent_path();
  TS_RETURN_IF_ERROR(sys::MakeFolder(parent));
  const sys::ScratchFolder scratch(parent);
  const sys::Path partial = scratch.path() / "merged";
  TS_ASSIGN_OR_RETURN(
      store::CampaignStore merged,
      store::CampaignStore::Open(partial, parts.front().environment()));
  merged.set_unfinished(is_unfinished);
  TS_RETURN_IF_ERROR(store::MergeCampaigns(parts, merged));
  sys::PrintWarnings(merged.warnings());
  TS_RETURN_IF_ERROR(sys::WriteFile(partial / report::kCampaignPageFile,
                                    report::RenderCampaignPage(merged)));
  TS_RETURN_IF_ERROR(merged.Rename(folder));
  return merged;
}

// Whether the folder has files and is not a campaign's. An empty folder does
// not count, since a task that never started leaves one.
bool HoldsSomethingElse(const sys::Path& folder) {
  return sys::Exists(folder) && !sys::Exists(folder / store::kStateFile) &&
         !sys::IsFolder(folder / store::kFindingsFolder) &&
         !sys::ListFolder(folder).value_or(std::vector{folder}).empty();
}

// Records whatever keeps one task's campaign from counting as complete.
void RecordProblemsOf(const store::CampaignStore& part,
                      MergedCampaign& merged) {
  const store::Tally& tally = part.tally();
  const int64_t checked =
      part.environment().gpu.empty() ? tally.cases : tally.plan_runs;
  merged.not_checked.insert(merged.not_checked.end(), part.losses().begin(),
                            part.losses().end());
  if ((checked == 0 && !part.lost_counts()) ||
      sys::Exists(part.folder() / "harness_errors")) {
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

absl::StatusOr<store::CampaignStore> MergeParts(const MergeConfig& config,
                                                MergedCampaign& merged) {
  std::vector<store::CampaignStore> parts;
  for (const sys::Path& folder : config.folders) {
    if (HoldsSomethingElse(folder)) {
      merged.not_checked.emplace_back(folder, "it is not a campaign's folder");
      continue;
    }
    absl::StatusOr<store::CampaignStore> part =
        store::CampaignStore::Read(folder);
    if (!part.ok()) {
      merged.errors.push_back(part.status());
      continue;
    }
    sys::PrintWarnings(part->warnings());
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
  if (!sys::ListFolder(config.out).value_or(std::vector<sys::Path>()).empty())
    return absl::InvalidArgumentError(absl::StrCat(
        config.out.string(), " is not empty; merge into a new folder"));
  std::set<sys::Path> seen;
  for (const sys::Path& folder : config.folders) {
    if (!seen.insert(sys::RealPath(folder / "")).second)
      return absl::InvalidArgumentError(
          absl::StrCat(folder.string(), " is given twice"));
  }
  const auto any_has = [&](const char* name) {
    return std::ranges::any_of(config.folders, [&](const sys::Path& folder) {
      return sys::Exists(folder / name);
    });
  };
  if (any_has(gate::kShardFile) && any_has(store::kStateFile))
    return absl::InvalidArgumentError(
        "campaigns and a gate's shards cannot be merged with each other");
  return any_has(gate::kShardFile) ? MergeKind::kGateShards
                                   : MergeKind::kCampaigns;
}

MergedGate MergeGateFolders(const MergeConfig& config) {
  std::vector<gate::Shard> shards;
  absl::Status status;
  for (const sys::Path& folder : config.folders) {
    // JoinShards finds out whether the gate needs a shard that is missing.
    if (!sys::Exists(folder / gate::kShardFile)) {
      sys::PrintWarning(folder.string() + " has no shard, and is left out");
      continue;
    }
    absl::StatusOr<gate::Shard> shard = sys::LoadStoredFile(
        folder / gate::kShardFile, "a gate's shard", gate::ParseShard);
    status.Update(shard.status());
    if (shard.ok()) shards.push_back(*std::move(shard));
  }
  gate::GateRun run = gate::JoinShards(shards);
  if (!status.ok()) run.error = status;
  if (!shards.empty() && shards.front().against.empty())
    sys::PrintWarning(
        "these shards are of an older release, and do not say which baseline "
        "they ran against");
  gate::Decision decision = gate::Decide(run);
  absl::Status written = sys::MakeFolder(config.out);
  if (run.error.ok())
    written.Update(sys::WriteFile(config.out / gate::kShardFile,
                                  gate::FormatResults(run.results)));
  written.Update(
      report::WriteGateReports(run, decision,
                               {config.out / "gate.xml", config.out / "gate.md",
                                config.out / "gate.html"}));
  return {std::move(run), std::move(decision), written};
}

MergedCampaign MergeCampaignFolders(const MergeConfig& config) {
  MergedCampaign merged;
  merged.store = MergeParts(config, merged);
  return merged;
}

}  // namespace tensorsift::merge
