// Walks folders for case files, and recognises the folders of campaigns and
// findings on the way.

#include "fuzz/cli/case_files.h"

#include <algorithm>
#include <set>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/terminal.h"

namespace tensorsift {

namespace {

// Whether a file in a folder is taken for a case. The files that libFuzzer
// writes have no extension: they start with "crash-" or "timeout-", or are
// named by a SHA-1.
bool HasNameOfCase(const Path& file) {
  const std::string name = absl::AsciiStrToLower(file.filename().string());
  return (name.ends_with(".json") && name != "known_issues.json") ||
         name.ends_with(".jsonc") || name.starts_with("crash-") ||
         name.starts_with("timeout-") ||
         (name.size() == 40 &&
          name.find_first_not_of("0123456789abcdef") == std::string::npos);
}

// Redirects a path below "corpus/" that does not exist to the installation's
// corpus, so that the manual's examples work from any folder.
Path InCorpusIfAbsent(const Path& path) {
  const Path shipped = InstallationFolder() / "share/tensorsift" / path;
  return !Exists(path) && !path.empty() && *path.begin() == "corpus" &&
                 Exists(shipped)
             ? shipped
             : path;
}

class CaseFileCollector {
 public:
  explicit CaseFileCollector(Account& account) : account_(account) {}

  const GivenFiles& files() const { return files_; }

  void AddGiven(const Path& path) {
    if (!IsFolder(path)) return AddFile(path);
    const size_t before = files_.cases.size();
    visited_.clear();
    absl::Status status = AddFolder(path);
    if (files_.cases.size() == before)
      status.Update(
          absl::NotFoundError(absl::StrCat(path.string(), " holds no cases")));
    if (!status.ok())
      account_.Report(absl::InvalidArgumentError(status.message()));
  }

 private:
  void AddFile(const Path& file) {
    // A file named capture.json is still a case if it can be read as one.
    if (file.filename() == kCaptureFile && !LoadCase(file).ok())
      return files_.capture_records.push_back(file);
    files_.cases.push_back(file);
    account_.Expect(file);
  }

  // Adds one case for each of the campaign's causes.
  absl::Status AddCampaign(const Path& folder) {
    TS_ASSIGN_OR_RETURN(const CampaignStore store, ReadCampaign(folder));
    ReportLostFindings(store, account_);
    std::set<Path> cases;
    for (const auto& [signature, finding] : store.findings()) {
      if (store.FolderOf(finding).parent_path().filename() == kFindingsFolder)
        cases.insert(store.FolderOf(finding) / kCaseFile);
    }
    for (const Path& file : cases) AddFile(file);
    return absl::OkStatus();
  }

  absl::Status AddFolder(const Path& folder) {
    std::error_code ignored;
    // Each folder is visited once, because links may form a cycle.
    if (!visited_.insert(std::filesystem::canonical(folder, ignored)).second)
      return absl::OkStatus();
    if (Exists(folder / kStateFile)) return AddCampaign(folder);
    if (Exists(folder / kFindingFile)) {
      AddFile(folder / kCaseFile);
      return absl::OkStatus();
    }
    TS_ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
    absl::Status status;
    for (const Path& entry : entries) {
      if (IsFolder(entry)) {
        status.Update(AddFolder(entry));
      } else if (HasNameOfCase(entry)) {
        AddFile(entry);
      } else if (!Exists(entry)) {
        // A broken link is an error, because it may have led to cases.
        status.Update(SystemError("follow", entry));
      }
    }
    return status;
  }

  Account& account_;
  GivenFiles files_;
  std::set<Path> visited_;
};

}  // namespace

void ReportLostFindings(const CampaignStore& store, Account& account) {
  for (const auto& [folder, why] : store.losses())
    account.NotChecked(folder, why);
}

absl::StatusOr<CampaignStore> ReadCampaign(const Path& folder) {
  absl::StatusOr<CampaignStore> store = CampaignStore::Read(folder);
  if (store.ok()) PrintWarnings(store->warnings());
  return store;
}

absl::StatusOr<Case> LoadCase(const Path& file) {
  const absl::StatusOr<std::string> text = ReadFile(InCorpusIfAbsent(file));
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  absl::StatusOr<Case> parsed = ParseCase(*text);
  if (parsed.ok()) return parsed;
  return absl::InvalidArgumentError(
      absl::StrCat(file.string(), ": ", parsed.status().message()));
}

GivenFiles FindCases(const std::vector<Path>& paths, Account& account) {
  CaseFileCollector collector(account);
  for (const Path& path : paths) collector.AddGiven(InCorpusIfAbsent(path));
  if (!paths.empty() && collector.files().cases.empty() &&
      !account.has_bad_input())
    account.Report(
        absl::InvalidArgumentError("none of the files given is a case"));
  return collector.files();
}

std::vector<CaseResult> LoadCases(const GivenFiles& files, Account& account) {
  std::vector<CaseResult> cases;
  for (const Path& file : files.cases) {
    absl::StatusOr<Case> test_case = LoadCase(file);
    account.Report(test_case.status());
    if (test_case.ok())
      cases.push_back({file, Origin::kUser, *std::move(test_case)});
  }
  return cases;
}

std::vector<CaseResult> LoadCases(const std::vector<Path>& paths,
                                  Account& account) {
  return LoadCases(FindCases(paths, account), account);
}

}  // namespace tensorsift
