// Keeps a campaign in its folder: its counts, corpus, findings and marks.

#ifndef TENSORSIFT_FUZZ_STORE_STORE_H_
#define TENSORSIFT_FUZZ_STORE_STORE_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "fuzz/store/catalog.h"
#include "fuzz/store/tally.h"
#include "fuzz/system/descriptor.h"
#include "fuzz/system/files.h"

namespace tensorsift::store {

// The file with a campaign's environment and counts. Its presence identifies a
// folder as a campaign's.
inline constexpr const char* kStateFile = "campaign.json";

// A campaign's folder, together with its contents in memory. What has been
// stored stays whole however the process is stopped. A folder that cannot be
// used for the campaign gives an invalid-argument error.
class CampaignStore {
 public:
  // Creates the campaign or resumes it, and locks the folder against other
  // campaigns.
  static absl::StatusOr<CampaignStore> Open(const sys::Path& folder,
                                            const Environment& environment);
  // Loads a campaign without locking it, which is safe while the campaign runs.
  // The findings' cases lack their long lists of values, and must not be run.
  static absl::StatusOr<CampaignStore> Read(const sys::Path& folder);

  const sys::Path& folder() const { return folder_; }
  // Returns a message for each file or folder that loading left out or found
  // renamed.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Returns the paths of findings that are gone or cannot be read or copied,
  // each with the reason.
  const std::map<sys::Path, std::string>& losses() const { return losses_; }
  // Returns whether the campaign's latest run is still going, or was stopped
  // before its end.
  bool is_unfinished() const { return is_unfinished_; }
  void set_unfinished(bool is_unfinished) { is_unfinished_ = is_unfinished; }
  // Returns whether campaign.json was damaged, so that the counts start from
  // zero.
  bool lost_counts() const { return lost_counts_; }
  const sys::Path& FolderOf(const triage::Finding& finding) const {
    return folders_.at(finding.signature());
  }
  // Returns the folder for temporary files, which Open empties.
  sys::Path ScratchFolder() const { return folder_ / ".scratch"; }
  const Environment& environment() const { return environment_; }

  Tally& tally() { return tally_; }
  const Tally& tally() const { return tally_; }

  const Catalog& catalog() const { return catalog_; }
  const std::map<std::string, triage::Finding>& findings() const {
    return catalog_.findings();
  }
  // Moves the findings out and empties the catalog. FolderOf and the counts
  // still work afterwards.
  std::map<std::string, triage::Finding> TakeFindings();

  // Adds the finding, or replaces the one with its signature.
  absl::Status Put(triage::Finding finding,
                   const triage::Attachments& attachments);
  // Deletes the finding with the signature `from`. The user's files in its
  // folder move to the folder of `to`, and so does its original.json if `to`
  // has none.
  absl::Status Remove(const std::string& from, const triage::Finding& to);
  // Replaces a finding, for a change that leaves its case alone. The change
  // stays in memory until SaveChanges.
  void UpdateInMemory(triage::Finding finding);
  // Folds the counts and aliases of `from` into the finding with this
  // signature. The change stays in memory until SaveChanges.
  void FoldCounts(const triage::Finding& from, const std::string& signature);
  // Writes the changed findings, and moves folders between findings/ and
  // variants/ where a cause has a new head.
  absl::Status SaveChanges();

  // Stores the mark, unless its cause has a later one.
  absl::Status AddMark(const Mark& mark);

  // Adds the case to the corpus if it is the first to reach one of these
  // coverage features, and if the corpus has room for it.
  absl::Status OfferToCorpus(const std::vector<uint32_t>& features,
                             const std::string& case_text);
  const std::vector<sys::Path>& corpus() const { return corpus_; }

  // Adds another campaign's counts, corpus and marks, but not its findings.
  absl::Status MergeAllButFindings(const CampaignStore& other);
  // Fills a new campaign with the catalog's findings. `sources` gives, by
  // signature, the folder from which each finding's files are copied.
  absl::Status ImportFindings(Catalog catalog,
                              const std::map<std::string, sys::Path>& sources);

  // Saves a case that gave a harness error, and returns its path. Only a
  // bounded number are kept, so it may replace an earlier one.
  absl::StatusOr<sys::Path> KeepHarnessError(const std::string& reason,
                                             const std::string& case_text);

  // Writes campaign.json and all changed findings, after loading any new marks.
  absl::Status Flush();
  // Moves the whole campaign to another folder.
  absl::Status Rename(const sys::Path& folder);

 private:
  explicit CampaignStore(sys::Path folder) : folder_(std::move(folder)) {}
  absl::Status Lock();
  absl::Status Load(bool to_resume);
  // Visits the members that campaign.json stores.
  void VisitState(auto field);
  absl::Status LoadState();
  void LoadMarks();
  void Warn(const sys::Path& path, absl::string_view why);
  bool IsCorpusFile(const sys::Path& file);
  // Records that the finding and its cause have to be saved. It is called both
  // before and after a change, because the change may move the finding to
  // another cause.
  void NoteChange(const std::string& signature);
  // Moves the folder of one of the cause's findings to where it belongs.
  absl::Status MoveIntoPlace(const triage::Finding& finding,
                             const Cause& cause);

  sys::Path folder_;
  sys::Descriptor lock_;
  Environment environment_;
  Tally tally_;
  Catalog catalog_;
  // The folder of each finding, by signature.
  std::map<std::string, sys::Path> folders_;
  // The signatures of the findings that have unsaved changes.
  std::set<std::string> changed_findings_;
  // The keys of the causes that have unsaved changes.
  std::set<std::string> changed_causes_;
  std::vector<std::string> warnings_;
  std::map<sys::Path, std::string> losses_;
  // The IDs that campaign.json lists as needing attention.
  std::vector<std::string> open_findings_;
  bool is_unfinished_ = false;
  bool lost_counts_ = false;
  // The libFuzzer coverage features that the campaign has reached.
  std::set<uint32_t> features_;
  std::vector<sys::Path> corpus_;
};

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_STORE_H_
