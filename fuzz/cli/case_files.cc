// Walks folders for case files, and recognises the folders of campaigns and
// findings on the way.

#include "fuzz/cli/case_files.h"

#include <set>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/import/call_buffers.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/judge/values_file.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/terminal.h"

namespace tensorsift::cli {

namespace {

// Whether a file in a folder is taken for a case. The files that libFuzzer
// writes have no extension: they start with "crash-" or "timeout-", or are
// named by a SHA-1.
bool HasNameOfCase(const sys::Path& file) {
  const std::string name = absl::AsciiStrToLower(file.filename().string());
  return (name.ends_with(".json") && name != "known_issues.json") ||
         name.ends_with(".jsonc") || name.starts_with("crash-") ||
         name.starts_with("timeout-") ||
         (name.size() == 40 &&
          name.find_first_not_of("0123456789abcdef") == std::string::npos);
}

// Redirects a path below "corpus/" that does not exist to the installation's
// corpus, so that the manual's examples work from any folder.
sys::Path InCorpusIfAbsent(const sys::Path& path) {
  const sys::Path shipped =
      sys::InstallationFolder() / "share/tensorsift" / path;
  const bool names_corpus = !path.empty() && *path.begin() == "corpus";
  return names_corpus && !sys::Exists(path) && sys::Exists(shipped) ? shipped
                                                                    : path;
}

class CaseFileCollector {
 public:
  explicit CaseFileCollector(Account& account) : account_(account) {}

  const GivenFiles& files() const { return files_; }

  void AddGiven(const sys::Path& path) {
    if (!sys::IsFolder(path)) return AddFile(path);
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
  void AddFile(const sys::Path& file) {
    // A file named capture.json is still a case if it can be read as one.
    if (file.filename() == importer::kCaptureFile && !LoadCase(file).ok())
      return files_.capture_records.push_back(file);
    files_.cases.push_back(file);
    account_.Expect(file);
  }

  // Adds one case for each of the campaign's causes.
  absl::Status AddCampaign(const sys::Path& folder) {
    TS_ASSIGN_OR_RETURN(const store::CampaignStore store, ReadCampaign(folder));
    ReportLostFindings(store, account_);
    std::set<sys::Path> cases;
    for (const auto& [signature, finding] : store.findings()) {
      if (store.FolderOf(finding).parent_path().filename() ==
          store::kFindingsFolder)
        cases.insert(store.FolderOf(finding) / store::kCaseFile);
    }
    for (const sys::Path& file : cases) AddFile(file);
    return absl::OkStatus();
  }

  absl::Status AddFolder(const sys::Path& folder) {
    std::error_code ignored;
    // Each folder is visited once, because links may form a cycle.
    if (!visited_.insert(std::filesystem::canonical(folder, ignored)).second)
      return absl::OkStatus();
    if (sys::Exists(folder / store::kStateFile)) return AddCampaign(folder);
    if (sys::Exists(folder / store::kFindingFile)) {
      AddFile(folder / store::kCaseFile);
      return absl::OkStatus();
    }
    TS_ASSIGN_OR_RETURN(const std::vector<sys::Path> entries,
                        sys::ListFolder(folder));
    absl::Status status;
    for (const sys::Path& entry : entries) {
      if (sys::IsFolder(entry)) {
        status.Update(AddFolder(entry));
      } else if (HasNameOfCase(entry)) {
        AddFile(entry);
      } else if (!sys::Exists(entry)) {
        // A broken link is an error, because it may have led to cases.
        status.Update(sys::SystemError("follow", entry));
      }
    }
    return status;
  }

  Account& account_;
  GivenFiles files_;
  std::set<sys::Path> visited_;
};

}  // namespace

void ReportLostFindings(const store::CampaignStore& store, Account& account) {
  for (const auto& [folder, why] : store.losses())
    account.NotChecked(folder, why);
}

absl::StatusOr<store::CampaignStore> ReadCampaign(const sys::Path& folder) {
  absl::StatusOr<store::CampaignStore> store =
      store::CampaignStore::Read(folder);
  if (store.ok()) sys::PrintWarnings(store->warnings());
  return store;
}

absl::StatusOr<Case> LoadCase(const sys::Path& file) {
  const absl::StatusOr<std::string> text =
      sys::ReadFile(InCorpusIfAbsent(file));
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  absl::StatusOr<Case> parsed = ParseCase(*text);
  if (parsed.ok() && !parsed->data.values_file.empty()) {
    // The path is relative to the case, and workers need it from anywhere.
    parsed->data.values_file =
        sys::RealPath(file.parent_path() / parsed->data.values_file);
    if (const auto checked = judge::CheckValuesFile(*parsed); !checked.ok())
      parsed = checked.status();
  }
  if (parsed.ok()) return parsed;
  return absl::InvalidArgumentError(
      absl::StrCat(file.string(), ": ", parsed.status().message()));
}

absl::Status DetachValuesFile(bool with_values, Case& test_case) {
  if (with_values) return judge::ListValuesOfFile(test_case);
  if (!std::exchange(test_case.data.values_file, "").empty())
    importer::GenerateLabels(test_case.graph);
  return absl::OkStatus();
}

GivenFiles FindCases(const std::vector<sys::Path>& paths, Account& account) {
  CaseFileCollector collector(account);
  for (const sys::Path& path : paths)
    collector.AddGiven(InCorpusIfAbsent(path));
  if (!paths.empty() && collector.files().cases.empty() &&
      !account.has_bad_input())
    account.Report(
        absl::InvalidArgumentError("none of the files given is a case"));
  return collector.files();
}

std::vector<gate::CaseResult> LoadCases(const GivenFiles& files,
                                        Account& account) {
  std::vector<gate::CaseResult> cases;
  for (const sys::Path& file : files.cases) {
    absl::StatusOr<Case> test_case = LoadCase(file);
    account.Report(test_case.status());
    if (test_case.ok())
      cases.push_back({file, gate::Origin::kUser, *std::move(test_case)});
  }
  return cases;
}

std::vector<gate::CaseResult> LoadCases(const std::vector<sys::Path>& paths,
                                        Account& account) {
  return LoadCases(FindCases(paths, account), account);
}

}  // namespace tensorsift::cli
