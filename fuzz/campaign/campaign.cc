#include "fuzz/campaign/campaign.h"

#include <poll.h>

#include <algorithm>
#include <system_error>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/campaign/job.h"
#include "fuzz/generate/dice.h"
#include "fuzz/judge/signature.h"
#include "fuzz/worker/crash_site.h"

namespace tensorsift {

namespace {

// So many in a row mean that the machine, and not a case, is at fault.
constexpr int kMaxHarnessErrorsInARow = 10;

class Supervisor {
 public:
  Supervisor(const CampaignOptions& options, const Environment& environment,
             Store& store, const CampaignObserver& observer)
      : options_(options),
        environment_(environment),
        store_(store),
        observer_(observer),
        // A resumed campaign must not repeat the cases that it began with.
        dice_(options.seed + store.tally().cases) {}

  CampaignEnd Run() {
    const int64_t earlier_cases = store_.tally().cases;
    const int64_t earlier_runs = store_.tally().plan_runs;
    end_.status = Supervise();
    jobs_.clear();
    end_.status.Update(store_.Flush());
    std::error_code ignored;
    std::filesystem::remove_all(store_.ScratchFolder(), ignored);
    const bool idle = has_gpu() ? store_.tally().plan_runs == earlier_runs
                                : store_.tally().cases == earlier_cases;
    if (idle)
      end_.status.Update(absl::InternalError(
          has_gpu() ? "no plan was executed, so nothing was checked"
                    : "no case was planned, so nothing was checked"));
    return end_;
  }

 private:
  bool has_gpu() const { return !environment_.gpu.empty(); }

  absl::Status Supervise() {
    shipped_ = ShippedSeeds();
    for (int i = 0; i < options_.jobs; ++i) {
      jobs_.emplace_back(options_,
                         store_.ScratchFolder() / absl::StrCat("job", i));
      TS_RETURN_IF_ERROR(StartJob(i));
    }
    const double earlier_seconds = store_.tally().seconds;
    absl::Time ticked = start_;
    absl::Time flushed = start_;
    for (absl::Time now = start_; now < start_ + options_.time;) {
      end_.interrupted = observer_.should_stop();
      if (end_.interrupted) break;
      TS_RETURN_IF_ERROR(Poll());
      now = absl::Now();
      store_.tally().seconds =
          earlier_seconds + absl::ToDoubleSeconds(now - start_);
      if (now - ticked >= absl::Seconds(1)) {
        ticked = now;
        observer_.on_tick();
      }
      if (now - flushed >= absl::Seconds(10)) {
        flushed = now;
        TS_RETURN_IF_ERROR(store_.Flush());
      }
    }
    return absl::OkStatus();
  }

  std::vector<Path> ShippedSeeds() const {
    if (options_.from_scratch) return {};
    return InFocusOnly(
        ListFolder(InstallationFolder() / "share/tensorsift/corpus")
            .value_or(std::vector<Path>()));
  }

  std::vector<Path> InFocusOnly(std::vector<Path> files) const {
    std::erase_if(files, [this](const Path& file) {
      const absl::StatusOr<Case> seed = ParseCase(ReadFile(file).value_or(""));
      return !seed.ok() ||
             (!options_.focuses.empty() &&
              std::ranges::none_of(options_.focuses, [&](Focus focus) {
                return InFocus(seed->graph, focus);
              }));
    });
    return files;
  }

  FuzzTarget TargetOf(int job) const {
    constexpr int kJobsThatSpareOne = 8;
    if (has_gpu())
      return job == kJobsThatSpareOne - 1 ? FuzzTarget::kFrontend
                                          : FuzzTarget::kDifferential;
    const bool early =
        absl::Now() - start_ < std::min(options_.time / 10, absl::Minutes(5));
    return job == options_.jobs - 1 && early ? FuzzTarget::kCase
                                             : FuzzTarget::kFrontend;
  }

  absl::Status StartJob(int job) {
    constexpr int kSeedsAtStart = 8;
    const FuzzTarget target = TargetOf(job);
    std::vector<Path> seeds;
    for (int i = 0; i < kSeedsAtStart && !store_.corpus().empty(); ++i)
      seeds.push_back(dice_.Among(store_.corpus()));
    seeds = InFocusOnly(seeds);
    // Each is dealt once, because some of them end the process that runs them.
    if (target ==
        (has_gpu() ? FuzzTarget::kDifferential : FuzzTarget::kFrontend)) {
      for (size_t share =
               shipped_.size() / std::max(options_.jobs - job - 1, 1);
           share > 0; --share) {
        seeds.push_back(shipped_.back());
        shipped_.pop_back();
      }
    }
    return jobs_[job].Start(target, dice_.Between(0, INT32_MAX), seeds);
  }

  absl::Status Poll() {
    constexpr int kWaitMilliseconds = 100;
    std::vector<pollfd> channels;
    channels.reserve(jobs_.size());
    for (Job& job : jobs_)
      channels.push_back({.fd = job.channel().fd(), .events = POLLIN});
    poll(channels.data(), channels.size(), kWaitMilliseconds);
    for (int i = 0; i < std::ssize(jobs_); ++i) {
      Job& job = jobs_[i];
      if (channels[i].revents != 0) {
        const absl::StatusOr<Message> message =
            job.channel().Receive(absl::Now() + absl::Seconds(30));
        if (!message.ok()) {
          TS_RETURN_IF_ERROR(HandleEnd(job.target(), job.Collect()));
          TS_RETURN_IF_ERROR(StartJob(i));
        } else if (job.target() == FuzzTarget::kCase) {
          ++store_.tally().self_test_inputs;
        } else {
          TS_ASSIGN_OR_RETURN(const CaseReport report,
                              ReadCaseReport(*message));
          TS_RETURN_IF_ERROR(HandleReport(report, job.target()));
        }
      }
      if (job.target() != TargetOf(i)) TS_RETURN_IF_ERROR(StartJob(i));
    }
    return absl::OkStatus();
  }

  absl::Status HandleReport(const CaseReport& report, FuzzTarget target) {
    store_.tally().Add(report);
    for (const Failure& failure : report.failures) {
      // Beside a GPU, planning alone has no say: building may yet refuse the
      // graph.
      if (has_gpu() && target == FuzzTarget::kFrontend &&
          failure.ruling.verdict == Verdict::kAcceptedInvalid)
        continue;
      const Finding finding{.failure = failure,
                            .environment = environment_,
                            .needs_host_sanitizers = absl::StrContains(
                                failure.ruling.log, "Sanitizer")};
      const bool is_new = !store_.findings().contains(finding.signature());
      TS_RETURN_IF_ERROR(store_.AddFinding(finding));
      if (is_new) observer_.on_new_finding(finding);
    }
    if (report.verdict == Verdict::kHarnessError)
      return HandleHarnessError(report.reason, report.case_text);
    // Refusals go on without a GPU, so they do not show that it still works.
    if (!has_gpu() || report.plan_runs > 0) harness_errors_in_a_row_ = 0;
    // A seed that ends the worker would do so at every start.
    if (report.verdict <= Verdict::kDeviceFault) return absl::OkStatus();
    return store_.OfferToCorpus(report.new_features, report.case_text);
  }

  absl::Status HandleEnd(FuzzTarget target, const JobEnd& end) {
    if (end.exit.signal == 0 && end.exit.code == 0) return absl::OkStatus();
    const std::string site = CrashSite(end.output);
    const absl::StatusOr<Case> fatal = ParseCase(end.fatal_input);
    const bool ours = site.empty() || absl::StartsWith(site, "tensorsift::") ||
                      absl::StrContains(end.output, "out-of-memory");
    if (target != FuzzTarget::kFrontend || !fatal.ok() || ours) {
      constexpr size_t kQuoted = 600;
      const std::string last_words =
          site.empty() ? end.output.substr(end.output.size() -
                                           std::min(end.output.size(), kQuoted))
                       : "in " + site;
      return HandleHarnessError(
          absl::StrCat(Name(target), " ended with ", end.exit.ToString(), " ",
                       last_words),
          end.fatal_input);
    }
    Outcome outcome;
    static_cast<Ruling&>(outcome) =
        end.timed_out
            ? Ruling{Verdict::kHang, "planning did not end"}
            : Ruling::Of(
                  {kCrashed, absl::StrCat(site, "\n", CrashLog(end.output))},
                  Verdict::kCrash);
    outcome.signature = SignatureOf(Topology(fatal->graph), outcome, "");
    return HandleReport(ReportOf(*fatal, outcome), target);
  }

  absl::Status HandleHarnessError(const std::string& reason,
                                  const std::string& case_text) {
    constexpr size_t kNotes = 5;
    ++end_.harness_errors;
    std::string note = reason;
    if (!case_text.empty()) {
      TS_ASSIGN_OR_RETURN(const Path kept,
                          store_.KeepHarnessError(reason, case_text));
      absl::StrAppend(&note, " (", kept.string(), ")");
    }
    std::vector<std::string>& notes = end_.harness_error_notes;
    if (notes.size() < kNotes && std::ranges::count(notes, note) == 0)
      notes.push_back(note);
    if (++harness_errors_in_a_row_ < kMaxHarnessErrorsInARow)
      return absl::OkStatus();
    return absl::InternalError(
        absl::StrCat("stopped after ", kMaxHarnessErrorsInARow,
                     " harness errors in a row: ", reason));
  }

  const CampaignOptions& options_;
  const Environment& environment_;
  Store& store_;
  const CampaignObserver& observer_;
  Dice dice_;
  const absl::Time start_ = absl::Now();
  std::vector<Job> jobs_;
  std::vector<Path> shipped_;
  int harness_errors_in_a_row_ = 0;
  CampaignEnd end_;
};

}  // namespace

CampaignEnd RunCampaign(const CampaignOptions& options,
                        const Environment& environment, Store& store,
                        const CampaignObserver& observer) {
  return Supervisor(options, environment, store, observer).Run();
}

}  // namespace tensorsift
