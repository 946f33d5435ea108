// Merges the findings of several campaigns, folding duplicates together and
// attaching variants to causes from other campaigns.

#include "fuzz/store/merge.h"

#include <list>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "engine/graph/status_macros.h"
#include "fuzz/store/finding_files.h"

namespace tensorsift::store {
namespace {

// Returns the sort key for the order in which findings are merged. A cause's
// finding comes before its variants, and a shorter signature before a longer
// one. Of two duplicates, the one that was triaged further comes first and is
// kept.
auto MergeOrder(const StoredFinding& stored) {
  const triage::Finding& finding = stored.finding;
  return std::tuple(
      !finding.is_confirmed_and_reduced(), !finding.variant_of.empty(),
      -static_cast<int>(finding.stage), finding.parsed_signature().size(),
      !finding.tested, -finding.repeats);
}

// Returns the merged finding that this one duplicates, or null. That is the one
// with the same signature or, if this finding's triage is unfinished, a reduced
// one that has its signature as an alias.
const triage::Finding* FindDuplicate(const triage::Finding& finding,
                                     const Catalog& merged) {
  const triage::Finding* existing = merged.WithSignature(finding.signature());
  return existing != nullptr && (existing->signature() == finding.signature() ||
                                 (finding.stage != triage::Stage::kDone &&
                                  existing->is_confirmed_and_reduced()))
             ? existing
             : nullptr;
}

}  // namespace

absl::Status MergeCampaigns(std::vector<CampaignStore>& parts,
                            CampaignStore& merged) {
  std::list<StoredFinding> all;
  for (CampaignStore& part : parts) {
    TS_RETURN_IF_ERROR(merged.MergeAllButFindings(part));
    for (auto& [signature, finding] : part.TakeFindings()) {
      sys::Path folder = part.FolderOf(finding);
      all.push_back({std::move(finding), std::move(folder)});
    }
  }
  all.sort([](const auto& a, const auto& b) {
    return MergeOrder(a) < MergeOrder(b);
  });

  Catalog catalog;
  std::map<std::string, sys::Path> sources;
  // For the ID of each finding so far, the merged finding that it became.
  std::map<std::string, const triage::Finding*> merged_by_id;
  for (; !all.empty(); all.pop_front()) {
    auto& [finding, folder] = all.front();
    if (const triage::Finding* existing = FindDuplicate(finding, catalog)) {
      merged_by_id[finding.Id()] = existing;
      catalog.FoldCounts(finding, existing->signature());
      continue;
    }
    if (const auto home = merged_by_id.find(finding.variant_of);
        home != merged_by_id.end()) {
      triage::JoinCause(*home->second, finding.match, finding);
    } else if (!finding.is_attributed()) {
      catalog.roots().AssignToCause(finding);
    }
    sources[finding.signature()] = folder;
    const triage::Finding& kept = catalog.Put(std::move(finding));
    merged_by_id[kept.Id()] = &kept;
  }
  TS_RETURN_IF_ERROR(merged.ImportFindings(std::move(catalog), sources));
  merged.tally().RecordProgress(std::ssize(merged.catalog().Causes()));
  return merged.Flush();
}

}  // namespace tensorsift::store
