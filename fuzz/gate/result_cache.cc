// Names a folder after all that decides a result, and keeps one file in it for
// each case.

#include "fuzz/gate/result_cache.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <system_error>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "fuzz/gate/libraries.h"
#include "fuzz/system/parallel.h"
#include "fuzz/worker/command.h"
#include "oracle/random.h"

namespace tensorsift::gate {

namespace {

sys::Path ResultsFolder() { return sys::CacheRoot() / "results"; }

std::string HashOf(absl::string_view text) {
  return absl::StrCat(absl::Hex(oracle::StableHash(text), absl::kZeroPad16));
}

// Returns the variables that may change what a worker does. A worker that is
// not tensorsift's own may read any of them.
std::set<std::string> VariablesThatMatter(
    const worker::WorkerOptions& options) {
  std::set<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const absl::string_view variable = *entry;
    const auto begins = [&](const char* prefix) {
      return absl::StartsWith(variable, prefix);
    };
    if (begins("CUDA_CACHE_") || begins(worker::kVisibleDevices)) continue;
    if (!options.command.empty() || begins("CUDNN_") || begins("CUDA_") ||
        begins("CUBLAS") || begins("NVIDIA_TF32") || begins("LD_PRELOAD"))
      variables.emplace(variable);
  }
  return variables;
}

std::string DescribeSetup(const worker::WorkerOptions& options,
                          const Environment& environment) {
  return absl::StrJoin(
      std::tuple(environment.cudnn, environment.cudnn_config,
                 environment.frontend, environment.cuda, environment.gpu,
                 environment.planned_for, environment.driver,
                 sys::ReadFile("/proc/driver/nvidia/version").value_or(""),
                 options.sanitizer, options.no_compile,
                 absl::StrJoin(options.command, " "),
                 absl::FormatDuration(options.execute_deadline),
                 absl::StrJoin(VariablesThatMatter(options), "\n")),
      "\n");
}

// Makes the folder the most recently used one, and removes the oldest.
void UseFolder(const sys::Path& folder) {
  constexpr int kMostFolders = 16;
  std::error_code ignored;
  sys::MakeFolder(folder).IgnoreError();
  std::filesystem::last_write_time(
      folder, std::filesystem::file_time_type::clock::now(), ignored);
  std::multimap<std::filesystem::file_time_type, sys::Path, std::greater<>> all;
  for (const sys::Path& other :
       sys::ListFolder(ResultsFolder()).value_or(std::vector<sys::Path>()))
    all.emplace(std::filesystem::last_write_time(other, ignored), other);
  for (const auto& [time, old] : all | std::views::drop(kMostFolders))
    std::filesystem::remove_all(old, ignored);
}

// The values in a file may change while the case does not, and MLIR's cases do
// not depend on cuDNN.
bool MayBeKept(const Case& test_case) {
  return test_case.data.values_file.empty() &&
         LibraryOf(test_case) == Library::kCudnn;
}

std::string FileNameOf(const CaseResult& entry) {
  const CaseResult question{.origin = entry.origin,
                            .test_case = entry.test_case,
                            .plans = entry.plans,
                            .observed = entry.observed};
  return HashOf(FormatResults({.cases = {question}})) + ".json";
}

}  // namespace

ResultCache::ResultCache(const worker::WorkerOptions& options,
                         const Environment& environment,
                         const std::string& guard)
    : has_gpu_(!environment.gpu.empty()) {
  const std::string setup = HashOf(DescribeSetup(options, environment) + guard);
  for (const sys::Path& folder :
       sys::ListFolder(ResultsFolder()).value_or(std::vector<sys::Path>()))
    may_have_results_ |= folder.filename().string().starts_with(setup);
  const sys::Path program =
      worker::CommandOf(options).value_or(sys::Command{{""}}).arguments.front();
  folder_ = std::async(std::launch::async, [=] {
    sys::Path folder =
        ResultsFolder() /
        absl::StrCat(setup, "-",
                     HashOf(absl::StrCat(FingerprintOf(environment), " ",
                                         HashOfContent(program), " ",
                                         HashOfContent("/proc/self/exe"))));
    UseFolder(folder);
    return folder;
  });
}

std::optional<CaseResult> ResultCache::Find(const CaseResult& entry) const {
  if (!may_have_results_ || !MayBeKept(entry.test_case)) return std::nullopt;
  absl::StatusOr<Results> kept = ParseResults(
      sys::ReadFile(folder_.get() / FileNameOf(entry)).value_or(""));
  if (!kept.ok() || kept->cases.size() != 1) return std::nullopt;
  CaseResult& result = kept->cases.front();
  result.name = entry.name;
  result.test_case = entry.test_case;
  return std::move(result);
}

void ResultCache::Keep(const CaseResult& result) const {
  // A busy machine can cause a hang or a lack of memory. Kept for good, either
  // would excuse the same failure of every later candidate.
  const bool has_hung =
      std::ranges::any_of(result.failures, [](const CaseFailure& failure) {
        return failure.diagnosis.verdict == Verdict::kHang;
      });
  const bool is_complete =
      has_gpu_
          ? result.unexecuted_plans.value_or(std::vector<std::string>()).empty()
          : result.all_compiled;
  if (has_hung || !is_complete || result.verdict == Verdict::kHarnessError ||
      !MayBeKept(result.test_case))
    return;
  sys::WriteFile(folder_.get() / FileNameOf(result),
                 FormatResults({.cases = {result}}))
      .IgnoreError();
}

BaselineCases::BaselineCases(const std::vector<CaseResult>& cases,
                             ResultCache cache, bool reuses)
    : cache_(std::move(cache)), found_(cases.size()) {
  if (reuses)
    sys::ForEachInParallel(
        cases.size(), [&](size_t i) { found_[i] = cache_.Find(cases[i]); });
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!found_[i]) to_run_.push_back(cases[i]);
  }
}

Results BaselineCases::Found(const Environment& environment) const {
  Results results{environment};
  for (const std::optional<CaseResult>& found : found_) {
    if (found) results.cases.push_back(*found);
  }
  return results;
}

Results BaselineCases::Complete(Results ran) const {
  Results all{ran.environment};
  auto next = ran.cases.begin();
  for (const std::optional<CaseResult>& found : found_) {
    if (found) {
      all.cases.push_back(*found);
    } else {
      all.cases.push_back(std::move(*next++));
    }
  }
  return all;
}

}  // namespace tensorsift::gate
