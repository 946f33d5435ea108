// Loads a campaign's findings in parallel, tolerating damaged and copied
// folders, and tells tensorsift's files from the user's by their hashes.

#include "fuzz/store/finding_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/json_reader.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/parallel.h"
#include "fuzz/system/stored_json.h"
#include "oracle/random.h"

namespace tensorsift::store {
namespace {

void DropLongValueLists(Case& test_case) {
  constexpr size_t kFewValues = 16;
  test_case.run.before.resize(std::min<size_t>(test_case.run.before.size(), 1));
  for (Tensor& tensor : test_case.graph.tensors) {
    if (tensor.values.size() > kFewValues && IsFloat(tensor.type))
      tensor.values = std::vector<double>();
  }
}

absl::StatusOr<triage::Finding> LoadFinding(const sys::Path& folder,
                                            bool with_data) {
  if (!sys::Exists(folder / kFindingFile))
    return absl::NotFoundError(absl::StrCat("it has no ", kFindingFile));
  TS_ASSIGN_OR_RETURN(const std::string finding_json,
                      sys::ReadFile(folder / kFindingFile));
  TS_ASSIGN_OR_RETURN(const std::string case_json,
                      sys::ReadFile(folder / kCaseFile));
  absl::StatusOr<triage::Finding> finding =
      triage::ReadFinding(finding_json, case_json);
  if (finding.ok()) {
    if (!with_data) DropLongValueLists(finding->failure.failing);
    return finding;
  }
  const std::string message =
      absl::StrCat(ParseCase(case_json).ok() ? kFindingFile : kCaseFile, ": ",
                   finding.status().message());
  return IsOfLaterFormat(finding_json, triage::kFindingFormat)
             ? absl::InvalidArgumentError(message)
             : absl::DataLossError(message);
}

// Returns whether a folder that cannot be read seems to have held a finding.
bool LooksLikeFinding(const sys::Path& folder) {
  const std::string name = folder.filename();
  return sys::Exists(folder / kFindingFile) ||
         (name.size() == triage::IdOf("").size() &&
          std::ranges::all_of(name, absl::ascii_isxdigit));
}

std::string HashOf(const std::string& text) {
  return absl::StrCat(absl::Hex(oracle::StableHash(text)));
}

// Returns whether tensorsift wrote the file and nobody has edited it since.
bool IsUneditedTrackedFile(const sys::Path& file,
                           const triage::Finding& finding) {
  const auto written = finding.files.find(file.filename());
  return written != finding.files.end() &&
         written->second == HashOf(sys::ReadFile(file).value_or(""));
}

}  // namespace

absl::Status WriteTrackedFile(const sys::Path& folder, const std::string& name,
                              const std::string& text,
                              triage::Finding& finding) {
  const sys::Path file = folder / name;
  if (sys::Exists(file) && !IsUneditedTrackedFile(file, finding) &&
      sys::ReadFile(file).value_or("") != text)
    TS_RETURN_IF_ERROR(
        sys::MoveToFreeName(file, folder / ("earlier-" + name)).status());
  finding.files[name] = HashOf(text);
  return sys::WriteFile(file, text);
}

absl::Status WriteLoneFinding(const sys::Path& folder,
                              triage::TriageResult triaged) {
  triage::Finding& finding = triaged.finding;
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  if (const absl::StatusOr<triage::Finding> earlier =
          triage::ReadFinding(sys::ReadFile(folder / kFindingFile).value_or(""),
                              sys::ReadFile(folder / kCaseFile).value_or(""));
      earlier.ok()) {
    std::error_code ignored;
    for (const sys::Path& file :
         sys::ListFolder(folder).value_or(std::vector<sys::Path>())) {
      if (IsUneditedTrackedFile(file, *earlier))
        std::filesystem::remove(file, ignored);
    }
  }
  Case reduced = finding.failure.failing;
  reduced.note = finding.what_matters;
  triaged.attachments[kCaseFile] = FormatCase(reduced);
  for (const auto& [name, text] : triaged.attachments)
    TS_RETURN_IF_ERROR(WriteTrackedFile(folder, name, text, finding));
  return sys::WriteFile(folder / kFindingFile,
                        sys::IndentedJson(triage::ToJson(finding)));
}

absl::Status RescueUsersFiles(const sys::Path& folder,
                              const triage::Finding& finding,
                              const sys::Path& to) {
  std::error_code ignored;
  // ListFolder is not used here, because it skips hidden files.
  const std::vector<sys::Path> files(
      std::filesystem::directory_iterator(folder, ignored), {});
  for (const sys::Path& file : files) {
    if (file.filename() == kFindingFile || IsUneditedTrackedFile(file, finding))
      continue;
    TS_RETURN_IF_ERROR(sys::MakeFolder(to));
    TS_RETURN_IF_ERROR(
        sys::MoveToFreeName(file, to / file.filename()).status());
  }
  return absl::OkStatus();
}

bool IsOfLaterFormat(absl::string_view text, int format) {
  const auto json = ParseJson(text).value_or(nlohmann::json());
  return json.contains("format") && json["format"].is_number() &&
         json["format"] > format;
}

absl::StatusOr<LoadedFindings> LoadFindings(const sys::Path& campaign,
                                            bool with_data) {
  LoadedFindings loaded;
  auto& [findings, warnings, losses] = loaded;
  std::vector<sys::Path> folders;
  for (const sys::Path& parent :
       {campaign / kFindingsFolder, campaign / kVariantsFolder}) {
    const absl::StatusOr<std::vector<sys::Path>> listed =
        sys::ListFolder(parent);
    if (listed.ok()) {
      folders.insert(folders.end(), listed->begin(), listed->end());
    } else if (sys::Exists(parent)) {
      losses[parent] = std::string(listed.status().message());
    }
  }

  std::vector<absl::StatusOr<triage::Finding>> read(folders.size());
  sys::ForEachInParallel(folders.size(), [&](size_t i) {
    read[i] = LoadFinding(folders[i], with_data);
  });

  // If several folders have the same signature, the one that is named after its
  // ID is the original and the others are copies.
  std::map<std::string, size_t> originals;
  for (size_t i = 0; i < read.size(); ++i) {
    if (!read[i].ok()) continue;
    size_t& original =
        originals.try_emplace(read[i]->signature(), i).first->second;
    if (folders[original].filename() != read[i]->Id() &&
        folders[i].filename() == read[i]->Id())
      original = i;
  }
  findings.reserve(originals.size());
  for (size_t i = 0; i < read.size(); ++i) {
    const std::string name = folders[i].string();
    const absl::Status& status = read[i].status();
    if (absl::IsInvalidArgument(status))
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": ", status.message()));
    if (!status.ok()) {
      // A running campaign may have moved the folder since it was listed.
      if (!sys::Exists(folders[i])) continue;
      warnings.push_back(
          absl::StrCat(name, " is left out: ", status.message()));
      if (LooksLikeFinding(folders[i]))
        losses[folders[i]] = "the finding cannot be read";
    } else if (const size_t original = originals.at(read[i]->signature());
               original != i) {
      warnings.push_back(absl::StrCat(name, " is left out: it is a copy of ",
                                      folders[original].string()));
    } else {
      if (folders[i].filename() != read[i]->Id())
        warnings.push_back(
            absl::StrCat(name, " was renamed: it is finding ", read[i]->Id()));
      findings.push_back({*std::move(read[i]), folders[i]});
    }
  }
  return loaded;
}

sys::Path RelativeFolderOf(const triage::Finding& finding, const Cause& cause) {
  return sys::Path(&finding == cause.head || finding.pinned_in_findings_folder
                       ? kFindingsFolder
                       : kVariantsFolder) /
         finding.Id();
}

std::string FormatFinding(const triage::Finding& finding, const Cause& cause) {
  nlohmann::json json = triage::ToJson(finding);
  if (&finding != cause.head) return sys::IndentedJson(json);
  int64_t count = finding.count;
  std::vector<std::string> variants;
  for (const triage::Finding* variant : cause.variants) {
    variants.push_back(variant->Id());
    // A pinned variant is in findings/ with its own count. Leaving it out here
    // keeps the sum of the counts in findings/ right.
    if (!variant->pinned_in_findings_folder) count += variant->count;
    if (variant->first_seen && variant->match == triage::Match::kSame &&
        (json["first_seen"].is_null() ||
         json["first_seen"] > *variant->first_seen))
      json["first_seen"] = *variant->first_seen;
  }
  json["variants"] = variants;
  json["status"] = Name(cause.status);
  json["count"] = count;
  if (count != finding.count) json["own_count"] = finding.count;
  return sys::IndentedJson(json);
}

}  // namespace tensorsift::store
