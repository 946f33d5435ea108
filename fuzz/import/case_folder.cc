// Merges an import into a folder that may already hold cases and records,
// without losing a user's edits.

#include "fuzz/import/case_folder.h"

#include <algorithm>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_file.h"

namespace tensorsift::importer {

namespace {

bool HaveSameShapes(const Graph& a, const Graph& b) {
  const auto shape = [](const Tensor& tensor) {
    return std::tie(tensor.type, tensor.dim, tensor.stride);
  };
  return std::ranges::equal(a.tensors, b.tensors, {}, shape, shape) &&
         std::ranges::equal(a.ops, b.ops, {}, &Op::name, &Op::name);
}

// Returns the `text` of a stored case with the plans that `made` used added to
// it, or nothing if the text needs no change. With `forgets_plans`, those plans
// replace the stored ones. Fails with the reason if the user has edited the
// file, so that rewriting it would lose the edit or credit the plans to another
// graph.
absl::StatusOr<std::optional<std::string>> WithPlansOf(const Case& made,
                                                       const std::string& text,
                                                       bool forgets_plans) {
  if (made.used.empty() && !forgets_plans) return std::nullopt;
  absl::StatusOr<Case> earlier = ParseCase(text);
  if (!earlier.ok())
    return CannotImport("it is not a case (", earlier.status().message(), ")");
  const bool is_as_written = FormatCase(*earlier) == text;
  if (forgets_plans && is_as_written) earlier->ClearImportRecord();
  PlanNames used(earlier->used.begin(), earlier->used.end());
  const bool has_plans = std::ranges::includes(used, made.used);
  const bool has_shapes = HaveSameShapes(earlier->graph, made.graph);
  if (has_plans && !(forgets_plans && is_as_written) &&
      (earlier->executions >= made.executions || !has_shapes || !is_as_written))
    return std::nullopt;
  if (!has_shapes) return CannotImport("its graph was changed");
  if (!is_as_written)
    return CannotImport("it has comments or a layout of its own");
  if (!has_plans && !made.used_on.empty()) earlier->used_on = made.used_on;
  used.insert(made.used.begin(), made.used.end());
  earlier->used = {used.begin(), used.end()};
  earlier->executions = std::max(earlier->executions, made.executions);
  std::string merged = FormatCase(*earlier);
  return merged == text ? std::nullopt : std::optional(std::move(merged));
}

std::string NewRunId() {
  return absl::StrFormat("%08x", std::random_device()());
}

absl::StatusOr<CaptureRecord> ReadRecord(const sys::Path& folder) {
  const sys::Path file = folder / kCaptureFile;
  if (!sys::Exists(file)) return CaptureRecord();
  absl::StatusOr<CaptureRecord> record =
      sys::LoadStoredFile(file, "the record of a capture", ParseCaptureRecord);
  if (record.ok()) return record;
  return absl::InvalidArgumentError(
      absl::StrCat(record.status().message(), "; give --out a new folder"));
}

// Reconstructs the record of a folder that has no capture.json. Only the note
// of a case then shows that it was imported. Those cases become one run for
// each version of cuDNN.
CaptureRecord RecordFromNotes(const sys::Path& folder) {
  std::map<std::string, CapturedRun> by_cudnn;
  for (const sys::Path& file :
       sys::ListFolder(folder).value_or(std::vector<sys::Path>())) {
    if (file.extension() != ".json") continue;
    const absl::StatusOr<Case> stored =
        ParseCase(sys::ReadFile(file).value_or(""));
    if (!stored.ok() || !stored->note.starts_with("Imported from ")) continue;
    const CapturedRun run{
        .id = NewRunId(), .program = "unknown", .cudnn = stored->used_on};
    by_cudnn.try_emplace(stored->used_on, run)
        .first->second.cases[file.filename()] = stored->executions;
  }
  CaptureRecord record;
  for (auto& [cudnn, run] : by_cudnn) record.push_back(std::move(run));
  return record;
}

// Whether the new `run` supersedes the run `other` in the folder's record.
bool Replaces(const CapturedRun& run, const CapturedRun& other,
              const CaptureRecord& earlier, bool on_any_cudnn) {
  if (run.program.empty())
    return other.program.empty() && std::ranges::includes(run.logs, other.logs);
  // Only runs that were in `earlier` are replaced. A capture that has ended
  // since this one began ran at the same time, as the ranks of one job do.
  return other.id == run.id ||
         (!other.program.empty() && std::ranges::count(earlier, other) > 0 &&
          (on_any_cudnn || other.cudnn == run.cudnn || other.cudnn.empty() ||
           run.cudnn.empty()));
}

absl::Status StoreCase(const sys::Path& file, const Case& made,
                       bool forgets_plans, StoredImport& stored) {
  if (!sys::Exists(file)) {
    stored.changes.push_back(CaseChange::kNew);
    return sys::WriteFile(file, FormatCase(made));
  }
  // An existing file is merged rather than overwritten, because the user may
  // have put real values in place of the assumed ones.
  const absl::StatusOr<std::string> text = sys::ReadFile(file);
  const absl::StatusOr<std::optional<std::string>> merged =
      text.ok() ? WithPlansOf(made, *text, forgets_plans) : text.status();
  if (!merged.ok()) {
    stored.warnings.push_back(absl::StrCat(
        file.string(), " is left as it is, since ", merged.status().message(),
        ". To record the plans, add \"used\": ",
        nlohmann::json(made.used).dump(), " or delete it and import again"));
  }
  const bool is_updated = merged.ok() && merged->has_value();
  stored.changes.push_back(is_updated ? CaseChange::kUpdated
                                      : CaseChange::kNone);
  return is_updated ? sys::WriteFile(file, **merged) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<CaptureStart> BeginCapture(const sys::Path& folder,
                                          const std::string& program) {
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  const sys::Descriptor lock = sys::LockFolder(folder);
  TS_ASSIGN_OR_RETURN(CaptureRecord record, ReadRecord(folder));
  if (record.empty()) record = RecordFromNotes(folder);
  CaptureStart start{
      .run = {.id = NewRunId(),
              .program = sys::Path(program).filename(),
              .ended = "not finished",
              .left_out = {{"a capture into this folder did not finish"}}},
      .earlier = record};
  record.push_back(start.run);
  TS_RETURN_IF_ERROR(
      sys::WriteFile(folder / kCaptureFile, FormatCaptureRecord(record)));
  return start;
}

void AdoptExistingNames(const sys::Path& folder, ImportResult& result) {
  const auto ending = [](const std::string& name) {
    return name.substr(name.rfind('_') + 1);
  };
  std::map<std::string, std::string> existing;
  for (const sys::Path& file :
       sys::ListFolder(folder).value_or(std::vector<sys::Path>()))
    existing[ending(file.filename())] = file.filename();
  const auto rename = [](auto& by_name, const std::string& from,
                         const std::string& to) {
    auto entry = by_name.extract(from);
    entry.key() = to;
    by_name.insert(std::move(entry));
  };
  for (ImportedCase& made : result.cases) {
    const auto found = existing.find(ending(made.file_name));
    if (found == existing.end() || sys::Exists(folder / made.file_name))
      continue;
    rename(result.run.cases, made.file_name, found->second);
    rename(result.run.uses, made.file_name, found->second);
    made.file_name = found->second;
  }
}

absl::StatusOr<StoredImport> StoreImport(const sys::Path& folder,
                                         const ImportResult& result,
                                         const CaptureRecord& replaced,
                                         bool on_any_cudnn) {
  TS_RETURN_IF_ERROR(sys::MakeFolder(folder));
  const sys::Descriptor lock = sys::LockFolder(folder);
  TS_ASSIGN_OR_RETURN(const CaptureRecord before, ReadRecord(folder));
  CaptureRecord record;
  // The cases that belong to replaced captures and to no run that stays.
  std::set<std::string> outdated;
  for (const CapturedRun& other : before) {
    if (!Replaces(result.run, other, replaced, on_any_cudnn)) {
      record.push_back(other);
    } else if (!other.program.empty()) {
      for (const auto& [name, calls] : other.cases) outdated.insert(name);
    }
  }
  for (const CapturedRun& other : record) {
    for (const auto& [name, calls] : other.cases) outdated.erase(name);
  }

  // The record is written before the cases, so that it names every case that
  // would be missing if writing them fails.
  record.push_back(result.run);
  if (record.back().id.empty()) record.back().id = NewRunId();
  TS_RETURN_IF_ERROR(
      sys::WriteFile(folder / kCaptureFile, FormatCaptureRecord(record)));
  StoredImport stored;
  for (const ImportedCase& made : result.cases) {
    if (const sys::Path values = folder / made.test_case.data.values_file;
        !made.values_file.empty() &&
        rename(made.values_file.c_str(), values.c_str()) != 0)
      return sys::SystemError("write", values);
    TS_RETURN_IF_ERROR(StoreCase(folder / made.file_name, made.test_case,
                                 outdated.erase(made.file_name) > 0, stored));
  }
  for (const std::string& name : outdated) {
    if (!sys::Exists(folder / name)) continue;
    for (const sys::Path& file :
         {sys::Path(name), sys::Path(name).replace_extension(".safetensors")}) {
      if (sys::Exists(folder / file))
        TS_RETURN_IF_ERROR(
            sys::MoveToFreeName(folder / file, folder / kReplacedFolder / file)
                .status());
    }
    ++stored.replaced_cases;
  }
  return stored;
}

}  // namespace tensorsift::importer
