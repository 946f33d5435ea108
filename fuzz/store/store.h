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

namespace tensorsift {

// Marks a folder as a campaign's.
inline constexpr const char* kStateFile = "campaign.json";

// A campaign's folder. Whatever stops the process, what was stored stays whole.
// A folder that cannot serve is an invalid-argument error.
class Store {
 public:
  // Creates the folder or resumes it, and locks it against other campaigns.
  static absl::StatusOr<Store> Open(const Path& folder,
                                    const Environment& environment);
  // Only for looking, which is safe while a campaign runs. Its cases lack their
  // data.
  static absl::StatusOr<Store> Read(const Path& folder);

  const Path& folder() const { return folder_; }
  // One for each file or folder that was left out or renamed.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Why each of these findings is gone or cannot be read.
  const std::map<Path, std::string>& losses() const { return losses_; }
  // Whether its last run is going on, or was stopped before its end.
  bool is_unfinished() const { return is_unfinished_; }
  void set_unfinished(bool is_unfinished) { is_unfinished_ = is_unfinished; }
  // Whether campaign.json was damaged, so that the counts start from zero.
  bool lost_counts() const { return lost_counts_; }
  const Path& FolderOf(const Finding& finding) const {
    return folders_.at(finding.signature());
  }
  // Emptied at every start.
  Path ScratchFolder() const { return folder_ / ".scratch"; }
  const Environment& environment() const { return environment_; }

  Tally& tally() { return tally_; }
  const Tally& tally() const { return tally_; }

  const Catalog& catalog() const { return catalog_; }
  const std::map<std::string, Finding>& findings() const {
    return catalog_.findings();
  }
  // Leaves it with its folders and counts, but no findings.
  std::map<std::string, Finding> TakeFindings();

  // Adds the finding, or replaces the one with its signature.
  absl::Status Put(Finding finding, const Attachments& attachments);
  // Removes `from`. Its unreduced case and the user's files in its folder go to
  // `to`.

  absl::Status Remove(const std::string& from, const Finding& to);
  // These two are for changes that leave the case alone, and can wait.
  void Amend(Finding finding);
  void CountUnder(const Finding& from, const std::string& signature);
  // Writes such changes now, and moves folders to where they belong.
  absl::Status SaveAmended();

  // Keeps it unless the cause has a later one.
  absl::Status AddMark(const Mark& mark);

  // Keeps the case if it is the first to reach one of these features.
  absl::Status OfferToCorpus(const std::vector<uint32_t>& features,
                             const std::string& case_text);
  const std::vector<Path>& corpus() const { return corpus_; }

  // Adds another campaign's counts, corpus and marks, but not its findings.
  absl::Status Absorb(const Store& other);
  // Fills a new campaign with findings whose files are in other folders, which
  // are given by signature.
  absl::Status Adopt(Catalog catalog,
                     const std::map<std::string, Path>& sources);

  // Returns where the case was put.
  absl::StatusOr<Path> KeepHarnessError(const std::string& reason,
                                        const std::string& case_text);

  absl::Status Flush();
  absl::Status Rename(const Path& folder);

 private:
  explicit Store(Path folder) : folder_(std::move(folder)) {}
  absl::Status Lock();
  absl::Status Load(bool to_resume);
  absl::Status LoadState();
  void LoadMarks();
  void Warn(const Path& path, absl::string_view why);
  bool IsCorpusFile(const Path& file);
  void Touch(const std::string& signature);
  absl::Status MoveTo(const Path& place, const std::string& signature);

  Path folder_;
  Descriptor lock_;
  Environment environment_;
  Tally tally_;
  Catalog catalog_;
  std::map<std::string, Path> folders_;  // By signature.
  std::set<std::string> amended_;
  std::set<std::string> amended_causes_;
  std::vector<std::string> warnings_;
  std::map<Path, std::string> losses_;
  // The IDs that campaign.json lists as needing attention.
  std::vector<std::string> open_findings_;
  bool is_unfinished_ = false;
  bool lost_counts_ = false;
  std::set<uint32_t> features_;
  std::vector<Path> corpus_;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_STORE_H_
