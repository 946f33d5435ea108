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

CommandResult MergeGate(const MergeArguments& arguments) {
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
  return Worse(ExitCodeOf(run, decision),
               written.ok() ? ExitCode::kClean : Fail(written));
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
// its name last.
absl::StatusOr<Store> WriteCampaign(std::vector<Store>& parts,
                                    const Path& out) {
  const Path folder = (out / "").parent_path();
  const Path partial =
      folder.parent_path() /
      absl::StrCat(".", folder.filename().string(), ".merging");
  std::error_code ignored;
  std::filesystem::remove_all(partial, ignored);
  TS_ASSIGN_OR_RETURN(Store merged,
                      Store::Open(partial, parts.front().environment()));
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

CommandResult MergeCampaign(const MergeArguments& arguments) {
  ExitCode exit_code = ExitCode::kClean;
  std::vector<Store> parts;
  for (const Path& folder : arguments.folders) {
    if (IsStray(folder)) {
      std::cerr << "tensorsift: warning: " << Printable(folder.string())
                << " is left out: it is not a campaign's folder\n";
      continue;
    }
    absl::StatusOr<Store> part = ReadCampaign(folder);
    if (!part.ok()) {
      exit_code = Worse(exit_code, Fail(part.status()));
      continue;
    }
    if (part->lost_counts() && part->findings().empty()) continue;
    TS_RETURN_IF_ERROR(
        CheckAlike(parts.empty() ? *part : parts.front(), *part));
    const Tally& tally = part->tally();
    const int64_t checked =
        part->environment().gpu.empty() ? tally.cases : tally.plan_runs;
    if ((checked == 0 && !part->lost_counts()) ||
        Exists(folder / "harness_errors"))
      exit_code = Worse(
          exit_code,
          Fail(absl::InternalError(folder.string() +
                                   " checked nothing, or has harness errors")));
    parts.push_back(*std::move(part));
  }
  if (parts.empty())
    return Worse(
        exit_code,
        Fail(absl::InvalidArgumentError("there is no campaign to merge")));
  TS_ASSIGN_OR_RETURN(const Store merged, WriteCampaign(parts, arguments.out));
  const std::vector<Cause> causes = merged.catalog().Causes();
  (arguments.json ? std::cerr : std::cout)
      << Summary(merged, causes, {}, {.json = arguments.json});
  if (arguments.json) std::cout << JsonLine(SummaryJson(merged, causes, {}));
  return Worse(exit_code, ExitCodeOf(causes));
}

}  // namespace

CommandResult MergeCommand(const MergeArguments& arguments) {
  TS_RETURN_IF_ERROR(CheckFolders(arguments));
  const auto any_has = [&](const char* name) {
    return std::ranges::any_of(arguments.folders, [&](const Path& folder) {
      return Exists(folder / name);
    });
  };
  if (any_has(kShardFile) && any_has(kStateFile))
    return absl::InvalidArgumentError(
        "campaigns and a gate's shards cannot be merged with each other");
  return any_has(kShardFile) ? MergeGate(arguments) : MergeCampaign(arguments);
}

}  // namespace tensorsift
