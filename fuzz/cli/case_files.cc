#include "fuzz/cli/case_files.h"

#include <algorithm>
#include <iostream>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/store/finding_files.h"

namespace tensorsift {

namespace {

// One case for each cause.
absl::Status CollectCampaign(const Path& folder, std::vector<Path>& files) {
  TS_ASSIGN_OR_RETURN(const Store store, ReadCampaign(folder));
  const auto first = std::ssize(files);
  for (const auto& [signature, finding] : store.findings()) {
    if (store.FolderOf(finding).parent_path().filename() == kFindingsFolder)
      files.push_back(store.FolderOf(finding) / kCaseFile);
  }
  std::sort(files.begin() + first, files.end());
  return absl::OkStatus();
}

absl::Status Collect(const Path& folder, std::vector<Path>& files) {
  std::error_code ignored;
  if (Exists(folder / kStateFile)) return CollectCampaign(folder, files);
  if (Exists(folder / kFindingFile)) {
    files.push_back(folder / kCaseFile);
    return absl::OkStatus();
  }
  TS_ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
  for (const Path& entry : entries) {
    const std::string name = entry.filename();
    // A link could lead back up. libFuzzer's files have no extension.
    if (IsFolder(entry)) {
      if (!std::filesystem::is_symlink(entry, ignored))
        TS_RETURN_IF_ERROR(Collect(entry, files));
    } else if ((name.ends_with(".json") && name != "known_issues.json") ||
               name.starts_with("crash-") || name.starts_with("timeout-") ||
               (name.size() == 40 &&
                name.find_first_not_of("0123456789abcdef") ==
                    std::string::npos)) {
      files.push_back(entry);
    }
  }
  return absl::OkStatus();
}

}  // namespace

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
  const absl::StatusOr<std::string> text = ReadFile(file);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  absl::StatusOr<Case> parsed = ParseCase(*text);
  if (parsed.ok()) return parsed;
  return absl::InvalidArgumentError(
      absl::StrCat(file.string(), ": ", parsed.status().message()));
}

std::vector<Path> FindCases(const std::vector<Path>& paths,
                            ExitCode& exit_code) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    if (!IsFolder(path)) {
      files.push_back(path);
      continue;
    }
    const size_t before = files.size();
    absl::Status status = Collect(path, files);
    if (files.size() == before)
      status.Update(
          absl::NotFoundError(absl::StrCat(path.string(), " holds no cases")));
    if (!status.ok())
      exit_code =
          Worse(exit_code, Fail(absl::InvalidArgumentError(status.message())));
  }
  return files;
}

std::vector<LoadedCase> LoadCases(const std::vector<Path>& paths,
                                  ExitCode& exit_code) {
  std::vector<LoadedCase> cases;
  for (const Path& file : FindCases(paths, exit_code)) {
    if (absl::StatusOr<Case> test_case = LoadCase(file); test_case.ok()) {
      cases.push_back({file, *std::move(test_case)});
    } else {
      exit_code = Worse(exit_code, Fail(test_case.status()));
    }
  }
  return cases;
}

}  // namespace tensorsift
