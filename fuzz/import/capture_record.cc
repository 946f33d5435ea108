// Converts the record of a folder's captures and imports to and from JSON.

#include "fuzz/import/capture_record.h"

#include <stdexcept>

#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"

namespace tensorsift::importer {

namespace {

constexpr int kCaptureFormat = 2;

// A later capture may move a run's files, so their names must not lead out of
// the folder.
void CheckFileNames(const CapturedRun& run) {
  for (const auto& [name, calls] : run.cases) {
    if (!name.ends_with(".json") || name.find('/') != std::string::npos)
      throw std::invalid_argument("'" + name +
                                  "' is not the name of a case's file");
  }
}

}  // namespace

void PlanUse::Add(const PlanUse& other) {
  tried.insert(other.tried.begin(), other.tried.end());
  for (const auto& [plan, runs] : other.kept) kept[plan] += runs;
  for (const auto& [plan, runs] : kept) tried.erase(plan);
}

std::vector<std::string> PlanUse::Plans() const {
  std::set<std::string> plans = tried;
  for (const auto& [plan, runs] : kept) plans.insert(plan);
  return {plans.begin(), plans.end()};
}

int64_t PlanUse::Runs() const {
  int64_t total = 0;
  for (const auto& [plan, runs] : kept) total += runs;
  return total;
}

int64_t CapturedRun::calls() const {
  int64_t total = 0;
  for (const auto& [name, count] : cases) total += count;
  for (const LeftOut& entry : left_out) total += entry.calls;
  return total;
}

std::string FormatCaptureRecord(const CaptureRecord& record) {
  nlohmann::json runs = nlohmann::json::array();
  for (const CapturedRun& run : record) {
    runs.push_back(run);
    runs.back()["calls"] = run.calls();
  }
  return sys::IndentedJson({{"format", kCaptureFormat}, {"runs", runs}});
}

absl::StatusOr<CaptureRecord> ParseCaptureRecord(absl::string_view text) {
  CaptureRecord record;
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      text, kCaptureFormat, [&](const nlohmann::json& json) {
        for (nlohmann::json run :
             json.at("runs").get_ref<const nlohmann::json::array_t&>()) {
          if (json["format"] == 1)
            sys::AddMissingKeys(
                run, CapturedRun(),
                {"uses", "library_folders", "built_plans", "build_seconds"});
          CheckFileNames(record.emplace_back(run.get<CapturedRun>()));
        }
      }));
  return record;
}

}  // namespace tensorsift::importer
