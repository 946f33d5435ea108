#include "fuzz/store/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/protocol.h"
#include "oracle/random.h"

namespace tensorsift {

namespace {

constexpr int kCampaignFormat = 1;
constexpr size_t kMaxCorpusFiles = 4000;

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

absl::StatusOr<Store> Store::Open(const Path& folder,
                                  const Environment& environment) {
  Store store(folder);
  TS_RETURN_IF_ERROR(MakeFolder(folder));
  TS_RETURN_IF_ERROR(store.Lock());
  TS_ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
  std::error_code ignored;
  if (Exists(folder / kStateFile)) {
    TS_RETURN_IF_ERROR(store.Load());
    const Environment& earlier = store.environment_;
    // Triage would call the earlier findings flaky, and the counts would mix.
    if (!earlier.HasCudnnOf(environment)) {
      return absl::InvalidArgumentError(absl::StrCat(
          folder.string(), " is a campaign on cuDNN ", earlier.cudnn,
          earlier.cudnn_config == "jit" ? " JIT-only" : "",
          earlier.gpu.empty() ? " without" : " with", " a GPU",
          earlier.planned_for.empty() ? "" : ", for the ", earlier.planned_for,
          "; give --out a new folder, and this one as --baseline"));
    }
    if (!earlier.mlir.empty() && !environment.mlir.empty() &&
        earlier.mlir != environment.mlir)
      return absl::InvalidArgumentError(absl::StrCat(
          folder.string(), " is a campaign on MLIR ", earlier.mlir,
          "; give --out a new folder, and this one as --baseline"));
  } else if (!entries.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.string(), " holds other files and no ", kStateFile,
                     "; give --out a new or empty folder"));
  }
  store.environment_ = environment;
  // The state file comes first, as it is what marks the folder as a campaign.
  TS_RETURN_IF_ERROR(store.Flush());
  std::filesystem::remove_all(store.ScratchFolder(), ignored);
  for (const Path& part :
       {folder / "findings", folder / "corpus", store.ScratchFolder()})
    TS_RETURN_IF_ERROR(MakeFolder(part));
  return store;
}

absl::StatusOr<Store> Store::Read(const Path& folder) {
  if (!Exists(folder / kStateFile)) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.string(), " is not a campaign's folder: it has no ",
                     kStateFile));
  }
  Store store(folder);
  TS_RETURN_IF_ERROR(store.Load());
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
  TS_RETURN_IF_ERROR(About(
      folder_ / kStateFile,
      ReadStoredJson(
          state, kCampaignFormat, [this](const nlohmann::json& json) {
            json.at("environment").get_to(environment_);
            json.at("tally").get_to(tally_);
            // Older campaigns lack these.
            if (json.contains("pairs")) json.at("pairs").get_to(tally_.pairs);
            if (json.contains("configurations"))
              json.at("configurations").get_to(tally_.configurations);
            tally_.kernels = json.value("kernels", DistinctCount());
            if (json.contains("focuses"))
              json.at("focuses").get_to(tally_.focuses);
            tally_.peer_seeds = json.value("peer_seeds", int64_t{0});
            tally_.lowered_cases = json.value("lowered_cases", int64_t{0});
            json.at("features").get_to(features_);
          })));
  corpus_ = ListFolder(folder_ / "corpus").value_or(std::vector<Path>());
  for (const Path& folder :
       ListFolder(folder_ / "findings").value_or(std::vector<Path>())) {
    const absl::StatusOr<Finding> finding = LoadFinding(folder);
    // A running campaign may have merged it since the listing.
    if (!finding.ok() && !IsFolder(folder)) continue;
    TS_RETURN_IF_ERROR(About(folder, finding.status()));
    findings_[finding->signature()] = *finding;
  }
  return absl::OkStatus();
}

std::vector<const Finding*> Store::Ranked() const {
  std::vector<std::tuple<bool, bool, int, Verdict, std::string, const Finding*>>
      keyed;
  keyed.reserve(findings_.size());
  for (const auto& [signature, finding] : findings_) {
    keyed.emplace_back(!finding.known_as.empty(), finding.repeats == 0,
                       -static_cast<int>(finding.documented()),
                       finding.failure.diagnosis.verdict, signature, &finding);
  }
  std::ranges::sort(keyed);
  std::vector<const Finding*> ranked;
  ranked.reserve(keyed.size());
  for (const auto& key : keyed) ranked.push_back(std::get<const Finding*>(key));
  return ranked;
}

int64_t Store::CountNew() const {
  return std::ranges::count_if(findings_, [](const auto& entry) {
    return entry.second.known_as.empty();
  });
}

absl::Status Store::Put(const Finding& finding,
                        const Attachments& attachments) {
  // One rename makes a new finding's files appear together. For an old one,
  // finding.json goes last, so it never claims a stage whose files are missing.
  const bool is_new = !findings_.contains(finding.signature());
  const Path folder =
      is_new ? ScratchFolder() / finding.Id() : FolderOf(finding);
  TS_RETURN_IF_ERROR(MakeFolder(folder));
  for (const auto& [name, text] : attachments)
    TS_RETURN_IF_ERROR(WriteFile(folder / name, text));
  TS_RETURN_IF_ERROR(
      WriteFile(folder / "case.json", FormatCase(finding.failure.failing)));
  TS_RETURN_IF_ERROR(
      WriteFile(folder / "finding.json", JsonPage(ToJson(finding))));
  if (is_new && rename(folder.c_str(), FolderOf(finding).c_str()) != 0)
    return SystemError("write", FolderOf(finding));
  amended_.erase(finding.signature());
  findings_[finding.signature()] = finding;
  return absl::OkStatus();
}

absl::Status Store::Remove(const std::string& from, const Finding* to) {
  const Path folder = FolderOf(findings_.at(from));
  const Path removed = ScratchFolder() / "removed";
  std::error_code ignored;
  // The link fails, as it should, where `to` has an original of its own.
  if (to != nullptr)
    std::filesystem::create_hard_link(folder / "original.json",
                                      FolderOf(*to) / "original.json", ignored);
  if (rename(folder.c_str(), removed.c_str()) != 0)
    return SystemError("remove", folder);
  std::filesystem::remove_all(removed, ignored);
  amended_.erase(from);
  findings_.erase(from);
  return absl::OkStatus();
}

Finding& Store::Amend(const std::string& signature) {
  amended_.insert(signature);
  return findings_.at(signature);
}

absl::Status Store::OfferToCorpus(const std::vector<uint32_t>& features,
                                  const std::string& case_text) {
  constexpr size_t kMaxBytes = 1 << 14;
  const size_t known = features_.size();
  features_.insert(features.begin(), features.end());
  if (features_.size() == known || corpus_.size() >= kMaxCorpusFiles ||
      case_text.size() > kMaxBytes)
    return absl::OkStatus();
  const Path path =
      folder_ / "corpus" /
      absl::StrCat(absl::Hex(StableHash(case_text), absl::kZeroPad16), ".json");
  TS_RETURN_IF_ERROR(WriteFile(path, case_text));
  corpus_.push_back(path);
  return absl::OkStatus();
}

absl::Status Store::Absorb(const Store& other) {
  tally_.Merge(other.tally_);
  features_.insert(other.features_.begin(), other.features_.end());
  for (const Path& file : other.corpus_) {
    const Path copy = folder_ / "corpus" / file.filename();
    if (corpus_.size() >= kMaxCorpusFiles) break;
    std::error_code error;
    if (std::filesystem::copy_file(
            file, copy, std::filesystem::copy_options::skip_existing, error))
      corpus_.push_back(copy);
    if (error)
      return absl::InternalError(absl::StrCat("could not copy ", file.string(),
                                              ": ", error.message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Path> Store::KeepHarnessError(const std::string& reason,
                                             const std::string& case_text) {
  constexpr uint64_t kMaxFiles = 64;
  const Path folder = folder_ / "harness_errors";
  Path path = folder / absl::StrCat(StableHash(reason) % kMaxFiles, ".json");
  TS_RETURN_IF_ERROR(MakeFolder(folder));
  TS_RETURN_IF_ERROR(WriteFile(path, case_text));
  return path;
}

absl::Status Store::SaveAmended() {
  for (const std::string& signature : amended_) {
    const Finding& finding = findings_.at(signature);
    TS_RETURN_IF_ERROR(WriteFile(FolderOf(finding) / "finding.json",
                                 JsonPage(ToJson(finding))));
  }
  amended_.clear();
  return absl::OkStatus();
}

absl::Status Store::Flush() {
  TS_RETURN_IF_ERROR(SaveAmended());
  return WriteFile(folder_ / kStateFile,
                   JsonLine({{"format", kCampaignFormat},
                             {"environment", environment_},
                             {"tally", tally_},
                             {"pairs", tally_.pairs},
                             {"configurations", tally_.configurations},
                             {"kernels", tally_.kernels},
                             {"focuses", tally_.focuses},
                             {"peer_seeds", tally_.peer_seeds},
                             {"lowered_cases", tally_.lowered_cases},
                             {"features", features_}}));
}

void CountUnder(const Finding& from, Finding& into) {
  // This keeps the disk bounded, however long the night.
  constexpr size_t kMaxAliases = 100;
  into.count += from.count;
  if (from.first_seen)
    into.first_seen =
        std::min(*from.first_seen, into.first_seen.value_or(*from.first_seen));
  for (const std::string& alias : from.aliases) {
    if (into.aliases.size() < kMaxAliases) into.aliases.insert(alias);
  }
  into.aliases.erase(into.signature());
}

const Finding* CauseOf(const Signature& signature, const Store& store) {
  const Finding* best = nullptr;
  for (const auto& [cause, finding] : store.findings()) {
    if (!finding.is_cause()) continue;
    if (cause == signature.text || finding.aliases.contains(signature.text))
      return &finding;
    if (finding.cause().Explains(signature) &&
        (best == nullptr || finding.cause().size() > best->cause().size()))
      best = &finding;
  }
  return best;
}

}  // namespace tensorsift
