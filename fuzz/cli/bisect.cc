// Finds the releases in which a case starts and stops failing.

#include <algorithm>
#include <iostream>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "fuzz/cli/case_files.h"
#include "fuzz/cli/commands.h"
#include "fuzz/cli/terminal.h"
#include "fuzz/judge/judge.h"
#include "fuzz/releases/bisection.h"
#include "fuzz/releases/wheels.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/frontends.h"

namespace tensorsift {

namespace {

struct Attempt {
  CudnnRelease release;
  Behaviour behaviour = Behaviour::kUntried;
  Outcome outcome;
};

Behaviour BehaviourOf(Verdict verdict, bool has_gpu) {
  if (IsFinding(verdict)) return Behaviour::kFails;
  if (verdict >= Verdict::kUnsupported) return Behaviour::kDeclined;
  return verdict == (has_gpu ? Verdict::kPass : Verdict::kPlanned)
             ? Behaviour::kPasses
             : Behaviour::kUntestable;
}

absl::StatusOr<CudnnRelease> ParseEnd(const std::string& name) {
  if (const auto release = CudnnRelease::Parse(name)) return *release;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", name, "' is not a release such as 9.7, 9.7-jit or latest"));
}

class Bisector {
 public:
  explicit Bisector(const BisectArguments& arguments) : arguments_(arguments) {}

  absl::Status ListReleases() {
    TS_ASSIGN_OR_RETURN(CudnnRelease from, ParseEnd(arguments_.from));
    TS_ASSIGN_OR_RETURN(CudnnRelease to, ParseEnd(arguments_.to));
    from.jit = to.jit = from.jit || to.jit;
    cached_ = CachedReleases();
    std::set<CudnnRelease> known(cached_.begin(), cached_.end());
    const absl::StatusOr<Catalogue> published = PublishedReleases(to.jit);
    published_ = published.value_or(Catalogue());
    for (const auto& [release, package] : published_) known.insert(release);
    for (const CudnnRelease& release : known) {
      if (release.jit == to.jit &&
          (from.version.empty() ? release == *known.rbegin()
                                : release >= from) &&
          (to.Matches(release) || release <= to))
        releases_.push_back(release);
    }
    if (!published.ok() && releases_.size() < 2) return published.status();
    if (!published.ok())
      std::cerr << "tensorsift: warning: only the releases in the cache are "
                   "tried, as "
                << published.status().message() << "\n";
    if (releases_.empty())
      return absl::InvalidArgumentError(absl::StrCat(
          "there is no release from ", from.Name(), " to ", to.Name()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Attempt>> Search(const Case& test_case) {
    std::vector<Attempt> attempts;
    attempts.reserve(releases_.size());
    std::vector<Behaviour> behaviours(releases_.size());
    for (const CudnnRelease& release : releases_) attempts.push_back({release});
    const auto attempt = [&](size_t i) {
      absl::Status status = Try(test_case, attempts[i]);
      behaviours[i] = attempts[i].behaviour;
      return status;
    };
    // What the cache has costs no download.
    for (size_t i = 0; i < releases_.size(); ++i) {
      if (std::ranges::count(cached_, releases_[i]) > 0)
        TS_RETURN_IF_ERROR(attempt(i));
    }
    while (const std::optional<size_t> next = NextToTry(behaviours))
      TS_RETURN_IF_ERROR(attempt(*next));
    std::erase_if(attempts, [](const Attempt& each) {
      return each.behaviour == Behaviour::kUntried;
    });
    return attempts;
  }

 private:
  absl::Status Try(const Case& test_case, Attempt& attempt) const {
    WorkerOptions options = arguments_.engine.worker;
    if (arguments_.host_only) options.variables[kVisibleDevices] = "";
    TS_ASSIGN_OR_RETURN(options.cudnn,
                        FetchRelease(attempt.release, &published_));
    const auto worker = WorkerClient::Open(options);
    const bool has_gpu = worker.ok() && !(*worker)->environment().gpu.empty();
    if (worker.ok() && !has_gpu && !arguments_.host_only)
      return absl::FailedPreconditionError(
          "there is no GPU, so no result would be checked; --host-only bisects "
          "planning alone");
    Case tried = test_case;
    if (!arguments_.plans.empty()) tried.run.plan.clear();
    attempt.outcome =
        worker.ok()
            ? Judge(**worker, tried,
                    {.plans = arguments_.plans.empty()
                                  ? PlanChoice()
                                  : PlanChoice::Parse(arguments_.plans),
                     .retry_faults_on_plain_buffers = false,
                     .stop_at_first_finding = true})
            : Outcome{Diagnosis::Of(worker.status(), Verdict::kHarnessError)};
    attempt.behaviour = BehaviourOf(attempt.outcome.verdict, has_gpu);
    std::cerr << "bisect: " << attempt.release.Name() << ": "
              << Name(attempt.outcome.verdict) << "\n";
    return absl::OkStatus();
  }

  const BisectArguments& arguments_;
  std::vector<CudnnRelease> cached_;
  Catalogue published_;
  std::vector<CudnnRelease> releases_;
};

// Whether the later release offers none of the engines that failed.
bool LacksFailingEngines(const Outcome& earlier, const Outcome& later) {
  const std::vector<std::string> engines =
      EnginesFailingLike(earlier, earlier.plans);
  return !engines.empty() &&
         std::ranges::none_of(engines, [&](const std::string& engine) {
           return OffersEngine(later.offers, engine);
         });
}

nlohmann::json Report(const Path& file, const std::vector<Attempt>& attempts) {
  nlohmann::json releases = nlohmann::json::array();
  nlohmann::json changes = nlohmann::json::array();
  const Attempt* last = nullptr;
  for (const Attempt& attempt : attempts) {
    releases.push_back({{"release", attempt.release.Name()},
                        {"verdict", Name(attempt.outcome.verdict)},
                        {"reason", attempt.outcome.reason}});
    if (attempt.behaviour == Behaviour::kUntestable) continue;
    const bool fails = attempt.behaviour == Behaviour::kFails;
    if (last != nullptr && fails != (last->behaviour == Behaviour::kFails))
      changes.push_back(
          {{"change", fails ? "starts" : "stops"},
           {"release", attempt.release.Name()},
           {"after", last->release.Name()},
           {"engine_absent",
            !fails && LacksFailingEngines(last->outcome, attempt.outcome)},
           {"verdict", Name(attempt.outcome.verdict)}});
    last = &attempt;
  }
  return {{"case", file.string()},
          {"releases", releases},
          {"changes", changes},
          {"fails_on_last",
           last != nullptr && last->behaviour == Behaviour::kFails}};
}

void PrintBisection(const nlohmann::json& report) {
  constexpr size_t kReasonLength = 100;
  const auto text = [](const nlohmann::json& value) {
    return Printable(value.get<std::string>());
  };
  std::cout << text(report["case"]) << "\n";
  for (const nlohmann::json& tried : report["releases"])
    std::cout << absl::StrFormat(
        "  %-14s %-13s %s\n", text(tried["release"]), text(tried["verdict"]),
        text(tried["reason"]).substr(0, kReasonLength));
  for (const nlohmann::json& change : report["changes"])
    std::cout << "  It " << text(change["change"]) << " failing in "
              << text(change["release"]) << ", after " << text(change["after"])
              << (change["verdict"] == "unsupported"
                      ? ". That release declines it, which is no fix.\n"
                  : change["engine_absent"]
                      ? ". That release does not offer the engine that failed, "
                        "which is no fix.\n"
                      : ".\n");
  if (report["changes"].empty())
    std::cout << (report["fails_on_last"]
                      ? "  It fails on every release that could be tried.\n"
                      : "  It fails on no release that could be tried.\n");
  std::cout.flush();
}

}  // namespace

absl::Status BisectCommand(const BisectArguments& arguments, Account& account) {
  const std::vector<LoadedCase> cases = LoadCases(arguments.cases, account);
  if (cases.empty()) return absl::OkStatus();
  // With two frontends, a change would not be cuDNN's.
  PreferFrontend(kPinnedFrontend);
  Bisector bisector(arguments);
  TS_RETURN_IF_ERROR(bisector.ListReleases());
  for (const auto& [file, test_case] : cases) {
    const absl::StatusOr<std::vector<Attempt>> attempts =
        bisector.Search(test_case);
    TS_RETURN_IF_ERROR(attempts.status());
    const nlohmann::json report = Report(file, *attempts);
    if (arguments.engine.json) {
      std::cout << JsonLine(report) << std::flush;
    } else {
      PrintBisection(report);
    }
    if (std::ranges::none_of(*attempts, [](const Attempt& attempt) {
          return attempt.behaviour == Behaviour::kFails ||
                 attempt.behaviour == Behaviour::kPasses;
        })) {
      account.NotChecked(file, "it neither passed nor failed on any release");
    } else {
      account.Passed(file);
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift
