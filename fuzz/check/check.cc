// Chooses the release of cuDNN for each case, and matches the case against that
// release's known issues.

#include "fuzz/check/check.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include <absl/memory/memory.h>

#include "engine/graph/status_macros.h"
#include "engine/graph/traits.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/judge/library_spec.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift::check {
namespace {

// Returns the version of the cuDNN that a worker would load. Only a worker
// program that the user supplied has to be opened to find that out.
std::optional<Version> VersionFoundBy(const worker::WorkerOptions& options) {
  if (options.command.empty())
    return ParseVersion(worker::CudnnBuildIn(options.cudnn).version);
  const auto worker = worker::WorkerClient::Open(options);
  return worker.ok() ? ParseVersion((*worker)->environment().cudnn)
                     : std::nullopt;
}

// Whether the case's data can trigger an issue that depends on the data. Values
// that the case lists count as the `special` pattern if any of them is large or
// not finite.
bool MayShowOnDataOf(const KnownIssue& issue, const Case& test_case) {
  const auto has_special_values = [](const Tensor& tensor) {
    return IsFloat(tensor.type) &&
           !std::ranges::all_of(tensor.values, [](double value) {
             return std::abs(value) < 64;
           });
  };
  return issue.MayShowOn(test_case.data.pattern) ||
         (issue.MayShowOn(Pattern::kSpecial) &&
          std::ranges::any_of(test_case.graph.tensors, has_special_values));
}

}  // namespace

bool CheckResult::IsClean() const {
  return !violation && std::ranges::none_of(matches, &IssueMatch::hits_case);
}

StaticChecker::StaticChecker(CheckConfig config, KnownIssues issues)
    : config_(std::move(config)),
      issues_(std::move(issues)),
      local_version_(VersionFoundBy(config_.worker)),
      is_local_jit_only_(worker::RunsJitOnly(config_.worker.cudnn)) {}

absl::StatusOr<StaticChecker> StaticChecker::Open(CheckConfig config) {
  TS_ASSIGN_OR_RETURN(KnownIssues issues, config.LoadKnownIssues());
  if (!config.worker.cudnn.empty()) {
    TS_ASSIGN_OR_RETURN(const auto worker,
                        worker::WorkerClient::Open(config.worker));
    const Platform found = worker->environment().platform();
    AskedPlatform& asked = config.platform;
    if (asked.cudnn.value_or(found.cudnn) == found.cudnn)
      asked = {found.cudnn, asked.gpu, found.jit_only, found.frontend,
               asked.sm};
  }
  return StaticChecker(std::move(config), std::move(issues));
}

CheckedLibrary& StaticChecker::LibraryFor(const Case& test_case) {
  AskedPlatform platform = config_.platform;
  const std::optional<Version> captured_on = ParseVersion(test_case.used_on);
  const bool is_captured = !platform.cudnn && captured_on;
  std::string source = "as asked";
  if (is_captured) {
    platform.cudnn = captured_on;
    source = "which cases were captured on";
  } else if (!platform.cudnn) {
    platform.cudnn = local_version_;
    source = local_version_ ? "which was found here" : "as none was found here";
  }
  if (platform.cudnn == local_version_ && is_local_jit_only_)
    platform.jit_only = true;
  return libraries_
      .try_emplace({platform.cudnn, source}, platform, source,
                   /*any_frontend=*/is_captured, issues_, config_.worker)
      .first->second;
}

CheckResult StaticChecker::Check(const Case& test_case) {
  CheckedLibrary& library = LibraryFor(test_case);
  const AskedPlatform& platform = library.platform();
  const Topology topology(test_case.graph);
  CheckResult result{&library, FindViolation(topology)};
  if (result.violation) return result;
  judge::ExposureFinder exposures(test_case, platform.cudnn,
                                  [&] { return library.Planner(); });
  for (const KnownIssue* issue :
       IssuesMatching(topology, library.live_issues(), LibraryOf(test_case))) {
    const judge::Exposure exposure = exposures.To(*issue);
    result.matches.push_back(
        {issue, exposure, Advise(*issue, topology, platform),
         judge::MayBeHit(exposure) &&
             (!issue->depends_on_data || MayShowOnDataOf(*issue, test_case))});
  }
  result.support =
      judge::LibrarySpecOf(test_case).support(topology, platform.Resolved());
  result.traits = TraitsOf(topology);
  return result;
}

std::vector<CheckResult> StaticChecker::CheckAll(
    const std::vector<Case>& cases) {
  // A worker takes as long to start as this many cases take to plan.
  constexpr size_t kCasesPerJob = 32;
  std::vector<CheckResult> results(cases.size());
  std::atomic<size_t> next = 0;
  // Other jobs join once a planner has shown that it needs no GPU to itself.
  while (next < cases.size()) {
    const size_t index = next++;
    results[index] = Check(cases[index]);
    if (results[index].library->CanPlanInParallel()) break;
  }
  const auto work = [&](StaticChecker* checker) {
    for (size_t index = next++; index < cases.size(); index = next++)
      results[index] = checker->Check(cases[index]);
  };
  const size_t jobs =
      std::min<size_t>(config_.jobs, (cases.size() - next) / kCasesPerJob);
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < jobs) {
    helpers_.push_back(absl::WrapUnique(new StaticChecker(config_, issues_)));
    threads.emplace_back(work, helpers_.back().get());
  }
  work(this);
  threads.clear();
  return results;
}

std::vector<const CheckedLibrary*> StaticChecker::Libraries() const {
  std::map<LibraryKey, const CheckedLibrary*> by_key;
  const auto add_those_of = [&](const StaticChecker& checker) {
    for (const auto& [key, library] : checker.libraries_) {
      // The one that has the most to say about its planner speaks for all jobs.
      const CheckedLibrary*& chosen = by_key[key];
      if (chosen == nullptr ||
          library.planner_state() > chosen->planner_state())
        chosen = &library;
    }
  };
  add_those_of(*this);
  for (const auto& helper : helpers_) add_those_of(*helper);
  std::vector<const CheckedLibrary*> libraries;
  libraries.reserve(by_key.size());
  for (const auto& [key, library] : by_key) libraries.push_back(library);
  return libraries;
}

}  // namespace tensorsift::check
