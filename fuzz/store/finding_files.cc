#include "fuzz/store/finding_files.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/parallel.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift {
namespace {

void DropData(Case& test_case) {
  constexpr size_t kFewValues = 16;
  test_case.run.before.resize(std::min<size_t>(test_case.run.before.size(), 1));
  for (Tensor& tensor : test_case.graph.tensors) {
    if (tensor.values.size() > kFewValues && IsFloat(tensor.type))
      tensor.values = std::vector<double>();
  }
}

absl::StatusOr<Finding> LoadFinding(const Path& folder, bool with_data) {
  if (!Exists(folder / kFindingFile))
    return absl::NotFoundError(absl::StrCat("it has no ", kFindingFile));
  TS_ASSIGN_OR_RETURN(const std::string finding_json,
                      ReadFile(folder / kFindingFile));
  TS_ASSIGN_OR_RETURN(const std::string case_json,
                      ReadFile(folder / kCaseFile));
  absl::StatusOr<Finding> finding = ReadFinding(finding_json, case_json);
  if (finding.ok()) {
    if (!with_data) DropData(finding->failure.failing);
    return finding;
  }
  const std::string message =
      absl::StrCat(ParseCase(case_json).ok() ? kFindingFile : kCaseFile, ": ",
                   finding.status().message());
  return IsOfLaterFormat(finding_json, kFindingFormat)
             ? absl::InvalidArgumentError(message)
             : absl::DataLossError(message);
}

}  // namespace

bool IsOfLaterFormat(absl::string_view text, int format) {
  const auto json =
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.contains("format") && json["format"].is_number() &&
         json["format"] > format;
}

absl::StatusOr<std::vector<StoredFinding>> LoadFindings(
    const Path& campaign, bool with_data, std::vector<std::string>& warnings) {
  std::vector<Path> folders;
  for (const char* name : {kFindingsFolder, kVariantsFolder})
    std::ranges::move(ListFolder(campaign / name).value_or(std::vector<Path>()),
                      std::back_inserter(folders));
  std::vector<absl::StatusOr<Finding>> read(folders.size());
  ForEachInParallel(folders.size(), [&](size_t i) {
    read[i] = LoadFinding(folders[i], with_data);
  });

  // Of several with one signature, the one under its own ID is the original.
  std::map<std::string, size_t> originals;
  for (size_t i = 0; i < read.size(); ++i) {
    if (!read[i].ok()) continue;
    size_t& original =
        originals.try_emplace(read[i]->signature(), i).first->second;
    if (folders[original].filename() != read[i]->Id() &&
        folders[i].filename() == read[i]->Id())
      original = i;
  }
  std::vector<StoredFinding> findings;
  findings.reserve(originals.size());
  for (size_t i = 0; i < read.size(); ++i) {
    const std::string name = folders[i].string();
    const absl::Status& status = read[i].status();
    if (absl::IsInvalidArgument(status))
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": ", status.message()));
    if (!status.ok()) {
      // A running campaign may have moved it since the listing.
      if (Exists(folders[i]))
        warnings.push_back(
            absl::StrCat(name, " is left out: ", status.message()));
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
  return findings;
}

Path PlaceOf(const Finding& finding, const Cause& cause) {
  return Path(&finding == cause.head || finding.keeps_folder
                  ? kFindingsFolder
                  : kVariantsFolder) /
         finding.Id();
}

std::string FormatFinding(const Finding& finding, const Cause& cause) {
  nlohmann::json json = ToJson(finding);
  if (&finding != cause.head) return JsonPage(json);
  int64_t count = finding.count;
  std::vector<std::string> variants;
  for (const Finding* variant : cause.variants) {
    variants.push_back(variant->Id());
    if (!variant->keeps_folder) count += variant->count;
    if (variant->first_seen && variant->match == Match::kSame &&
        (json["first_seen"].is_null() ||
         json["first_seen"] > *variant->first_seen))
      json["first_seen"] = *variant->first_seen;
  }
  json["variants"] = variants;
  json["status"] = Name(cause.status);
  json["count"] = count;
  if (count != finding.count) json["own_count"] = finding.count;
  return JsonPage(json);
}

}  // namespace tensorsift
