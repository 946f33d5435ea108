// Creates, locks, loads and saves a campaign's folder, in an order that leaves
// it readable if the process is killed at any point.

#include "fuzz/store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/store/finding_files.h"
#include "fuzz/system/parallel.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/protocol.h"
#include "oracle/random.h"

namespace tensorsift::store {

namespace {

constexpr int kCampaignFormat = 2;
constexpr size_t kMaxCorpusFiles = 4000;

// Visits the fields of the tally that campaign.json has at its top level, and
// not under "tally".
void VisitTopLevelCounts(Tally& tally, auto field) {
  field("pairs", tally.pairs);
  field("configurations", tally.configurations);
  field("kernels", tally.kernels);
  field("family_plans", tally.family_plans);
  field("focuses", tally.focuses);
  field("peer_seeds", tally.peer_seeds);
  field("lowered_cases", tally.lowered_cases);
  field("triage_seconds", tally.triage_seconds);
}

// Turns a campaign.json of format 1, as any release wrote it, into format 2.
void UpgradeCampaign(nlohmann::json& json) {
  nlohmann::json blank = {{"unfinished", false},
                          {"open_findings", nlohmann::json::array()}};
  Tally empty;
  VisitTopLevelCounts(empty, sys::FieldWriter{blank});
  sys::AddMissingKeys(json, blank);
  sys::AddMissingKeys(json.at("environment"), Environment());
}

bool IsCampaign(const sys::Path& folder) {
  return sys::Exists(folder / kStateFile) ||
         (sys::Exists(folder / ".lock") &&
          sys::IsFolder(folder / kFindingsFolder));
}

// Renames a damaged file or folder, if it exists, so that it is kept but out of
// the way.
absl::Status RenameAsDamaged(const sys::Path& path) {
  return sys::Exists(path)
             ? sys::MoveToFreeName(path, path.string() + ".damaged").status()
             : absl::OkStatus();
}

// Copies a finding's files except finding.json, and returns the ones that could
// not be copied. They are not linked, so that an edit in one campaign leaves
// the other alone.
std::vector<sys::Path> CopyFilesOfFinding(const sys::Path& from,
                                          const sys::Path& to) {
  using enum std::filesystem::copy_options;
  std::vector<sys::Path> lost;
  std::error_code error;
  const std::filesystem::directory_iterator files(from, error);
  if (error) return {from};
  for (const sys::Path& file : files) {
    if (file.filename() == kFindingFile) continue;
    std::filesystem::copy(file, to / file.filename(), recursive | copy_symlinks,
                          error);
    if (error) lost.push_back(file);
  }
  return lost;
}

}  // namespace

void CampaignStore::VisitState(auto field) {
  field("environment", environment_);
  field("tally", tally_);
  field("unfinished", is_unfinished_);
  field("open_findings", open_findings_);
  field("features", features_);
  VisitTopLevelCounts(tally_, field);
}

absl::StatusOr<CampaignStore> CampaignStore::Open(
    const sys::Path& folder, const Environment& environment) {
  CampaignStore store(folder);
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  TS_RETURN_IF_ERROR(store.Lock());
  TS_ASSIGN_OR_RETURN(const std::vector<sys::Path> entries,
                      sys::ListFolder(folder));
  std::error_code ignored;
  if (IsCampaign(folder)) {
    TS_RETURN_IF_ERROR(store.Load(/*to_resume=*/true));
    const Environment& earlier = store.lost_counts_ && store.findings().empty()
                                     ? environment
                                     : store.environment_;
    // A campaign cannot resume on another library, because triage would call
    // the earlier findings flaky and the counts would mix.
    const auto refuse = [&](const auto&... library) {
      return absl::InvalidArgumentError(absl::StrCat(
          folder.string(), " is a campaign on ", library...,
          "; give --out a new folder, and this one as --baseline"));
    };
    if (!earlier.HasSameCudnnAs(environment))
      return refuse(earlier.CudnnRelease(),
                    earlier.gpu.empty() ? " without" : " with", " a GPU",
                    earlier.planned_for.empty() ? "" : ", for the ",
                    earlier.planned_for);
    if (!earlier.mlir.empty() && !environment.mlir.empty() &&
        earlier.mlir != environment.mlir)
      return refuse("MLIR ", earlier.mlir);
  } else if (!entries.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.string(), " holds other files and no ", kStateFile,
                     "; give --out a new or empty folder"));
  }
  if (store.lost_counts_)
    TS_RETURN_IF_ERROR(RenameAsDamaged(folder / kStateFile));
  store.environment_ = environment;
  // campaign.json is written first, because it identifies the folder as a
  // campaign's.
  TS_RETURN_IF_ERROR(store.Flush());
  std::filesystem::remove_all(store.ScratchFolder(), ignored);
  for (const sys::Path& part :
       {folder / kFindingsFolder, folder / "corpus", store.ScratchFolder()})
    TS_RETURN_IF_ERROR(sys::MakeFolder(part));
  return store;
}

absl::StatusOr<CampaignStore> CampaignStore::Read(const sys::Path& folder) {
  if (!IsCampaign(folder)) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder.string(), " is not a campaign's folder: it has no ",
                     kStateFile));
  }
  CampaignStore store(folder);
  TS_RETURN_IF_ERROR(store.Load(/*to_resume=*/false));
  return store;
}

absl::Status CampaignStore::Lock() {
  const sys::Path path = folder_ / ".lock";
  lock_ =
      sys::Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock_.valid() && flock(lock_.get(), LOCK_EX | LOCK_NB) == 0)
    return absl::OkStatus();
  if (errno != EWOULDBLOCK) return sys::SystemError("lock", path);
  return absl::InvalidArgumentError(
      absl::StrCat(folder_.string(), " is in use by another campaign"));
}

void CampaignStore::Warn(const sys::Path& path, absl::string_view why) {
  std::string warning = absl::StrCat(path.string(), " is left out: ", why);
  if (std::ranges::count(warnings_, warning) == 0)
    warnings_.push_back(std::move(warning));
}

absl::Status CampaignStore::LoadState() {
  const sys::Path file = folder_ / kStateFile;
  const absl::StatusOr<std::string> state = sys::ReadFile(file);
  const auto read = [this](nlohmann::json& json) {
    if (json["format"] == 1) UpgradeCampaign(json);
    VisitState(sys::FieldReader{json});
  };
  absl::Status status = state.ok()
                            ? sys::ReadStoredJson(*state, kCampaignFormat, read)
                            : state.status();
  if (status.ok()) return status;
  if (state.ok() && IsOfLaterFormat(*state, kCampaignFormat))
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(), ": ", status.message()));
  Warn(file, absl::StrCat(
                 status.message(),
                 "; the campaign's counts are lost, and its findings are not"));
  lost_counts_ = true;
  tally_ = {};
  return absl::OkStatus();
}

void CampaignStore::LoadMarks() {
  for (const sys::Path& file :
       sys::ListFolder(folder_ / "marks").value_or(std::vector<sys::Path>())) {
    const absl::StatusOr<std::string> text = sys::ReadFile(file);
    const absl::StatusOr<Mark> mark =
        text.ok() ? ParseMark(*text) : text.status();
    if (!mark.ok()) {
      Warn(file, mark.status().message());
    } else if (catalog_.AddMark(*mark)) {
      for (const std::string& signature : mark->signatures)
        NoteChange(signature);
    }
  }
}

bool CampaignStore::IsCorpusFile(const sys::Path& file) {
  const bool is_json = nlohmann::json::accept(sys::ReadFile(file).value_or(""));
  if (!is_json) Warn(file, "it is not a case");
  return is_json;
}

absl::Status CampaignStore::Load(bool to_resume) {
  TS_RETURN_IF_ERROR(LoadState());
  corpus_ =
      sys::ListFolder(folder_ / "corpus").value_or(std::vector<sys::Path>());
  if (to_resume)
    std::erase_if(
        corpus_, [this](const sys::Path& file) { return !IsCorpusFile(file); });
  LoadMarks();
  TS_ASSIGN_OR_RETURN(LoadedFindings loaded, LoadFindings(folder_, to_resume));
  warnings_.insert(warnings_.end(), loaded.warnings.begin(),
                   loaded.warnings.end());
  losses_ = std::move(loaded.losses);
  for (auto& [finding, folder] : loaded.findings) {
    if (lost_counts_) environment_ = finding.environment;
    folders_[finding.signature()] = std::move(folder);
    catalog_.Put(std::move(finding));
  }
  // Findings that campaign.json lists but that are gone count as losses. That
  // check is skipped for an unfinished campaign, whose list may be out of date,
  // and on resuming, since the user may have deleted them on purpose.
  if (is_unfinished_ || to_resume) return absl::OkStatus();
  for (const std::string& id : open_findings_) {
    if (!sys::Exists(folder_ / kFindingsFolder / id) &&
        catalog_.WithId(id) == nullptr)
      losses_.try_emplace(folder_ / kFindingsFolder / id,
                          "the finding's folder is gone");
  }
  return absl::OkStatus();
}

std::map<std::string, triage::Finding> CampaignStore::TakeFindings() {
  return std::exchange(catalog_, {}).TakeFindings();
}

void CampaignStore::NoteChange(const std::string& signature) {
  const triage::Finding* finding = catalog_.WithSignature(signature);
  if (finding == nullptr) return;
  changed_findings_.insert(finding->signature());
  changed_causes_.insert(CauseKeyOf(*finding));
}

absl::Status CampaignStore::MoveIntoPlace(const triage::Finding& finding,
                                          const Cause& cause) {
  const sys::Path place = folder_ / RelativeFolderOf(finding, cause);
  sys::Path& folder = folders_.at(finding.signature());
  // A folder that the user has renamed stays where it is.
  if (folder == place || folder.filename() != place.filename())
    return absl::OkStatus();
  TS_RETURN_IF_ERROR(sys::MakeFolder(place.parent_path()));
  TS_RETURN_IF_ERROR(RenameAsDamaged(place));
  if (rename(folder.c_str(), place.c_str()) != 0)
    return sys::SystemError("write", place);
  folder = place;
  changed_findings_.insert(finding.signature());
  return absl::OkStatus();
}

absl::Status CampaignStore::Put(triage::Finding finding,
                                const triage::Attachments& attachments) {
  // A new finding is written in the scratch folder and then renamed, so its
  // files appear together. For an existing finding, finding.json is written
  // last, so it never claims a stage whose files are missing.
  const std::string signature = finding.signature();
  const bool is_new = !folders_.contains(signature);
  finding.files.clear();
  if (!is_new) finding.files = findings().at(signature).files;
  const sys::Path folder =
      is_new ? ScratchFolder() / finding.Id() : FolderOf(finding);
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  for (const auto& [name, text] : attachments) {
    TS_RETURN_IF_ERROR(WriteTrackedFile(folder, name, text, finding));
    // A note that this file could not be written is out of date, and is
    // removed. Its text is checked first, because a user's file may have the
    // same name.
    const sys::Path note = folder / triage::MissingFileNoteName(name);
    std::error_code ignored;
    if (sys::ReadFile(note).value_or("").starts_with(triage::kNoReproducer))
      std::filesystem::remove(note, ignored);
  }
  TS_RETURN_IF_ERROR(WriteTrackedFile(
      folder, kCaseFile, FormatCase(finding.failure.failing), finding));
  TS_RETURN_IF_ERROR(
      sys::WriteFile(folder / kFindingFile, FormatFinding(finding, {})));
  folders_[signature] = folder;
  UpdateInMemory(finding);
  const Cause cause = catalog_.CauseWithKey(CauseKeyOf(finding));
  TS_RETURN_IF_ERROR(MoveIntoPlace(findings().at(signature), cause));
  changed_findings_.erase(signature);
  return absl::OkStatus();
}

absl::Status CampaignStore::Remove(const std::string& from,
                                   const triage::Finding& to) {
  const sys::Path folder = folders_.at(from);
  const sys::Path successor_folder = FolderOf(to);
  const sys::Path removed = ScratchFolder() / "removed";
  std::error_code ignored;
  if (const absl::StatusOr<std::string> original =
          sys::ReadFile(folder / "original.json");
      original.ok() && sys::IsFolder(successor_folder) &&
      !sys::Exists(successor_folder / "original.json")) {
    triage::Finding successor = findings().at(to.signature());
    TS_RETURN_IF_ERROR(WriteTrackedFile(successor_folder, "original.json",
                                        *original, successor));
    UpdateInMemory(std::move(successor));
  }
  TS_RETURN_IF_ERROR(
      RescueUsersFiles(folder, findings().at(from), successor_folder));

  if (rename(folder.c_str(), removed.c_str()) != 0 && errno != ENOENT)
    return sys::SystemError("remove", folder);
  std::filesystem::remove_all(removed, ignored);
  NoteChange(from);
  changed_findings_.erase(from);
  folders_.erase(from);
  catalog_.Erase(from);
  return absl::OkStatus();
}

void CampaignStore::UpdateInMemory(triage::Finding finding) {
  const std::string signature = finding.signature();
  NoteChange(signature);
  catalog_.Put(std::move(finding));
  NoteChange(signature);
}

void CampaignStore::FoldCounts(const triage::Finding& from,
                               const std::string& signature) {
  catalog_.FoldCounts(from, signature);
  NoteChange(signature);
}

absl::Status CampaignStore::AddMark(const Mark& mark) {
  if (!catalog_.AddMark(mark)) return absl::OkStatus();
  for (const std::string& signature : mark.signatures) NoteChange(signature);
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder_ / "marks"));
  return sys::WriteFile(folder_ / "marks" / (mark.id + ".json"),
                        FormatMark(mark));
}

absl::Status CampaignStore::OfferToCorpus(const std::vector<uint32_t>& features,
                                          const std::string& case_text) {
  constexpr size_t kMaxBytes = 1 << 14;
  const size_t known = features_.size();
  features_.insert(features.begin(), features.end());
  if (features_.size() == known || corpus_.size() >= kMaxCorpusFiles ||
      case_text.size() > kMaxBytes)
    return absl::OkStatus();
  const sys::Path path =
      folder_ / "corpus" /
      absl::StrCat(absl::Hex(oracle::StableHash(case_text), absl::kZeroPad16),
                   ".json");
  TS_RETURN_IF_ERROR(sys::WriteFile(path, case_text));
  corpus_.push_back(path);
  return absl::OkStatus();
}

absl::Status CampaignStore::MergeAllButFindings(const CampaignStore& other) {
  tally_.Merge(other.tally_);
  features_.insert(other.features_.begin(), other.features_.end());
  for (const auto& [id, mark] : other.catalog_.marks())
    TS_RETURN_IF_ERROR(AddMark(mark));
  for (const sys::Path& file : other.corpus_) {
    const sys::Path copy = folder_ / "corpus" / file.filename();
    if (corpus_.size() >= kMaxCorpusFiles) break;
    if (sys::Exists(copy) || !IsCorpusFile(file)) continue;
    std::error_code error;
    std::filesystem::copy_file(file, copy, error);
    if (error)
      return absl::InternalError(absl::StrCat("could not copy ", file.string(),
                                              ": ", error.message()));
    corpus_.push_back(copy);
  }
  return absl::OkStatus();
}

absl::Status CampaignStore::ImportFindings(
    Catalog catalog, const std::map<std::string, sys::Path>& sources) {
  for (const auto& [id, mark] : catalog_.marks()) catalog.AddMark(mark);
  catalog_ = std::move(catalog);
  const std::vector<Cause> causes = catalog_.Causes();
  std::vector<std::pair<const triage::Finding*, const Cause*>> all;
  for (const Cause& cause : causes) {
    for (const triage::Finding* finding : cause.Members())
      all.emplace_back(finding, &cause);
  }
  for (const auto& [finding, cause] : all)
    folders_[finding->signature()] =
        folder_ / RelativeFolderOf(*finding, *cause);
  std::vector<absl::Status> written(all.size());
  std::vector<std::vector<sys::Path>> lost(all.size());
  sys::ForEachInParallel(all.size(), [&](size_t i) {
    const auto& [finding, cause] = all[i];
    const sys::Path& folder = FolderOf(*finding);
    written[i] = sys::MakeFolder(folder);
    lost[i] = CopyFilesOfFinding(sources.at(finding->signature()), folder);
    // WriteFile would sync each file. One syncfs below covers them all.
    if (!(std::ofstream(folder / kFindingFile)
          << FormatFinding(*finding, *cause) << std::flush))
      written[i].Update(sys::SystemError("write", folder / kFindingFile));
  });
  for (size_t i = 0; i < all.size(); ++i) {
    TS_RETURN_IF_ERROR(written[i]);
    for (const sys::Path& file : lost[i]) losses_[file] = "it cannot be copied";
  }
  return syncfs(lock_.get()) == 0 ? absl::OkStatus()
                                  : sys::SystemError("write", folder_);
}

absl::StatusOr<sys::Path> CampaignStore::KeepHarnessError(
    const std::string& reason, const std::string& case_text) {
  constexpr uint64_t kMaxFiles = 64;
  const sys::Path folder = folder_ / "harness_errors";
  sys::Path path =
      folder / absl::StrCat(oracle::StableHash(reason) % kMaxFiles, ".json");
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  TS_RETURN_IF_ERROR(sys::WriteFile(path, case_text));
  return path;
}

absl::Status CampaignStore::SaveChanges() {
  for (const std::string& key : changed_causes_) {
    const Cause cause = catalog_.CauseWithKey(key);
    if (cause.head == nullptr) continue;
    changed_findings_.insert(cause.head->signature());
    for (const triage::Finding* finding : cause.Members()) {
      // The user may have removed the folder while the campaign ran.
      if (!sys::IsFolder(FolderOf(*finding))) continue;
      TS_RETURN_IF_ERROR(MoveIntoPlace(*finding, cause));
      if (changed_findings_.contains(finding->signature()))
        TS_RETURN_IF_ERROR(sys::WriteFile(FolderOf(*finding) / kFindingFile,
                                          FormatFinding(*finding, cause)));
    }
  }
  changed_findings_.clear();
  changed_causes_.clear();
  return absl::OkStatus();
}

absl::Status CampaignStore::Rename(const sys::Path& folder) {
  if (rename(folder_.c_str(), folder.c_str()) != 0)
    return sys::SystemError("write", folder);
  for (auto& [signature, own] : folders_)
    own = folder / own.lexically_relative(folder_);
  for (sys::Path& file : corpus_)
    file = folder / file.lexically_relative(folder_);
  folder_ = folder;
  return absl::OkStatus();
}

absl::Status CampaignStore::Flush() {
  // `tensorsift mark` may have added marks while the campaign ran.
  LoadMarks();
  TS_RETURN_IF_ERROR(SaveChanges());
  open_findings_.clear();
  for (const Cause& cause : catalog_.Causes()) {
    if (cause.needs_attention()) open_findings_.push_back(cause.head->Id());
  }
  nlohmann::json json = {{"format", kCampaignFormat}};
  VisitState(sys::FieldWriter{json});
  return sys::WriteFile(folder_ / kStateFile, sys::JsonLine(json));
}

}  // namespace tensorsift::store
