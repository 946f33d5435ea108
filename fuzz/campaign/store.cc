#include "fuzz/campaign/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"
#include "oracle/random.h"

namespace tensorsift {

namespace {

constexpr int kCampaignFormat = 1;
constexpr const char* kStateFile = "campaign.json";

absl::Status About(const Path& path, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::StrCat(path.string(), ": ", status.message()));
}

absl::StatusOr<Finding> LoadFinding(const Path& folder) {
  TS_ASSIGN_OR_RETURN(const std::string finding_json,
                      ReadFile(folder / "finding.json"));
  TS_ASSIGN_OR_RETURN(const std::string case_json,
                      ReadFile(folder / "case.json"));
  return ReadFinding(finding_json, case_json);
}

}  // namespace

absl::StatusOr<Store> Store::Open(const Path& folder) {
  Store store(folder);
  TS_RETURN_IF_ERROR(MakeFolder(folder));
  TS_RETURN_IF_ERROR(store.Lock());
  TS_ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
  std::error_code ignored;
  if (std::filesystem::exists(folder / kStateFile, ignored)) {
    TS_RETURN_IF_ERROR(store.Load());
  } else if (!entries.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.string(), " holds other files and no ", kStateFile,
                     "; give --out a new or empty folder"));
  }
  // The state file comes first, as it is what marks the folder as a campaign.
  TS_RETURN_IF_ERROR(store.Flush());
  std::filesystem::remove_all(store.ScratchFolder(), ignored);
  for (const char* part : {"findings", "corpus", "scratch"})
    TS_RETURN_IF_ERROR(MakeFolder(folder / part));
  return store;
}

absl::Status Store::Lock() {
  const Path path = folder_ / ".lock";
  lock_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.valid() && flock(lock_.get(), LOCK_EX | LOCK_NB) == 0)
    return absl::OkStatus();
  if (errno != EWOULDBLOCK) return SystemError("lock", path);
  return absl::InvalidArgumentError(
      absl::StrCat(folder_.string(), " is in use by another campaign"));
}

absl::Status Store::Load() {
  TS_ASSIGN_OR_RETURN(const std::string state, ReadFile(folder_ / kStateFile));
  TS_RETURN_IF_ERROR(
      About(folder_ / kStateFile,
            ReadStoredJson(state, kCampaignFormat,
                           [this](const nlohmann::json& json) {
                             json.at("tally").get_to(tally_);
                             json.at("features").get_to(features_);
                           })));
  corpus_ = ListFolder(folder_ / "corpus").value_or(std::vector<Path>());
  for (const Path& folder :
       ListFolder(folder_ / "findings").value_or(std::vector<Path>())) {
    const absl::StatusOr<Finding> finding = LoadFinding(folder);
    TS_RETURN_IF_ERROR(About(folder, finding.status()));
    findings_[finding->signature()] = *finding;
  }
  return absl::OkStatus();
}

absl::Status Store::AddFinding(const Finding& finding) {
  if (const auto known = findings_.find(finding.signature());
      known != findings_.end()) {
    known->second.count += finding.count;
    recounted_.insert(finding.signature());
    return absl::OkStatus();
  }
  // One rename makes both files appear together.
  const Path staged = ScratchFolder() / finding.Id();
  TS_RETURN_IF_ERROR(MakeFolder(staged));
  TS_RETURN_IF_ERROR(
      WriteFile(staged / "case.json", FormatCase(finding.failure.failing)));
  TS_RETURN_IF_ERROR(
      WriteFile(staged / "finding.json", JsonPage(ToJson(finding))));
  if (rename(staged.c_str(), FolderOf(finding).c_str()) != 0)
    return SystemError("write", FolderOf(finding));
  findings_[finding.signature()] = finding;
  return absl::OkStatus();
}

absl::Status Store::OfferToCorpus(const std::vector<uint32_t>& features,
                                  const std::string& case_text) {
  constexpr size_t kMaxFiles = 4000;
  constexpr size_t kMaxBytes = 1 << 14;
  const size_t known = features_.size();
  features_.insert(features.begin(), features.end());
  if (features_.size() == known || corpus_.size() >= kMaxFiles ||
      case_text.size() > kMaxBytes)
    return absl::OkStatus();
  const Path path =
      folder_ / "corpus" /
      absl::StrCat(absl::Hex(StableHash(case_text), absl::kZeroPad16), ".json");
  TS_RETURN_IF_ERROR(WriteFile(path, case_text));
  corpus_.push_back(path);
  return absl::OkStatus();
}

absl::StatusOr<Path> Store::KeepHarnessError(const std::string& reason,
                                             const std::string& case_text) {
  constexpr uint64_t kMaxFiles = 64;
  const Path folder = folder_ / "harness_errors";
  const Path path =
      folder / absl::StrCat(StableHash(reason) % kMaxFiles, ".json");
  TS_RETURN_IF_ERROR(MakeFolder(folder));
  TS_RETURN_IF_ERROR(WriteFile(path, case_text));
  return path;
}

absl::Status Store::Flush() {
  for (const std::string& signature : recounted_) {
    const Finding& finding = findings_.at(signature);
    TS_RETURN_IF_ERROR(WriteFile(FolderOf(finding) / "finding.json",
                                 JsonPage(ToJson(finding))));
  }
  recounted_.clear();
  return WriteFile(folder_ / kStateFile, JsonLine({{"format", kCampaignFormat},
                                                   {"tally", tally_},
                                                   {"features", features_}}));
}

}  // namespace tensorsift
