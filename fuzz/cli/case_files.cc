#include "fuzz/cli/case_files.h"

#include <algorithm>
#include <iostream>
#include <set>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/import/capture_record.h"
#include "fuzz/store/finding_files.h"

namespace tensorsift {

namespace {

// libFuzzer's files have no extension.
bool HasNameOfCase(const Path& file) {
  const std::string name = absl::AsciiStrToLower(file.filename().string());
  return (name.ends_with(".json") && name != "known_issues.json") ||
         name.ends_with(".jsonc") || name.starts_with("crash-") ||
         name.starts_with("timeout-") ||
         (name.size() == 40 &&
          name.find_first_not_of("0123456789abcdef") == std::string::npos);
}

// The manual's examples name "corpus/...", which an installation keeps among
// its data.
Path InCorpusIfAbsent(const Path& path) {
  const Path shipped = InstallationFolder() / "share/tensorsift" / path;
  return !Exists(path) && !path.empty() && *path.begin() == "corpus" &&
                 Exists(shipped)
             ? shipped
             : path;
}

class Collector {
 public:
  explicit Collector(Account& account) : account_(account) {}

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
    // A case may have that name too.
    if (file.filename() == kCaptureFile && !LoadCase(file).ok())
      return files_.capture_records.push_back(file);
    files_.cases.push_back(file);
    account_.Expect(file);
  }

  // It gives one case for each cause.
  absl::Status AddCampaign(const Path& folder) {
    TS_ASSIGN_OR_RETURN(const Store store, ReadCampaign(folder));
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
    // A link may lead back up.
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
        // It is a link that leads nowhere, and may have led to cases.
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

void ReportLostFindings(const Store& store, Account& account) {
  for (const auto& [folder, why] : store.losses())
    account.NotChecked(folder, why);
}

void PrintWarnings(const Store& store) {
  for (const std::string& warning : store.warnings())
    std::cerr << "tensorsift: warning: " << Printable(warning) << "\n";
}

absl::StatusOr<Store> ReadCampaign(const Path& folder) {
  absl::StatusOr<Store> store = Store::Read(folder);
  if (store.ok()) PrintWarnings(*store);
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
  Collector collector(account);
  for (const Path& path : paths) collector.AddGiven(InCorpusIfAbsent(path));
  if (!paths.empty() && collector.files().cases.empty() &&
      !account.has_bad_input())
    account.Report(
        absl::InvalidArgumentError("none of the files given is a case"));
  return collector.files();
}

std::vector<LoadedCase> LoadCases(const GivenFiles& files, Account& account) {
  std::vector<LoadedCase> cases;
  for (const Path& file : files.cases) {
    absl::StatusOr<Case> test_case = LoadCase(file);
    account.Report(test_case.status());
    if (test_case.ok()) cases.push_back({file, *std::move(test_case)});
  }
  return cases;
}

std::vector<LoadedCase> LoadCases(const std::vector<Path>& paths,
                                  Account& account) {
  return LoadCases(FindCases(paths, account), account);
}

}  // namespace tensorsift
