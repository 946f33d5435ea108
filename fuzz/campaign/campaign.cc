// Implements the campaign's supervisor, whose loop passes reports from the
// libFuzzer processes to the store and to triage, and saves the campaign
// regularly.

#include "fuzz/campaign/campaign.h"

#include <algorithm>
#include <optional>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "engine/graph/case_json.h"
#include "engine/graph/status_macros.h"
#include "fuzz/campaign/fleet.h"
#include "fuzz/campaign/sanitizer_sample.h"
#include "fuzz/campaign/triage_queue.h"
#include "fuzz/report/campaign_page.h"
#include "fuzz/system/clock.h"

namespace tensorsift::campaign {

namespace {

// This many harness errors in a row mean that the machine is at fault rather
// than a case, and end the campaign.
constexpr int kMaxHarnessErrorsInARow = 10;

class Supervisor {
 public:
  Supervisor(const CampaignOptions& options, store::CampaignStore& store,
             const CampaignObserver& observer)
      : options_(options),
        store_(store),
        observer_(observer),
        earlier_seconds_(store.tally().seconds) {}

  CampaignEnd Run() {
    // A run must check something to succeed. If it has no time to fuzz, the
    // work of earlier runs in the folder counts instead.
    const bool fuzzes = options_.time > absl::ZeroDuration();
    const int64_t earlier_cases = fuzzes ? store_.tally().cases : 0;
    const int64_t earlier_runs = fuzzes ? store_.tally().plan_runs : 0;
    store_.set_unfinished(true);
    if (end_.status = store_.Flush(); !end_.status.ok()) return end_;
    const triage::TriageOptions triage{
        .worker = options_.worker,
        .guard = options_.guarded ? &options_.known_issues : nullptr,
        .issues = &options_.recognized_issues,
        .deadline = start_ + options_.time,
        .baseline = options_.baseline_library};
    triage_.emplace(
        store_, triage, options_.baseline,
        TriageQueue::Hooks{.on_new_cause = observer_.on_new_cause,
                           .on_harness_error = [this](const std::string& reason,
                                                      const Case& failing) {
                             return HandleHarnessError(reason,
                                                       FormatCase(failing));
                           }});
    constexpr double kJobsForOneSanitizer = 8;
    if (has_gpu() && !sys::FindProgram("compute-sanitizer").empty())
      sanitizer_.emplace(triage,
                         std::min(options_.jobs / kJobsForOneSanitizer, 1.0));

    if (fuzzes) end_.status = Fuzz(earlier_cases);
    sanitizer_.reset();
    if (end_.status.ok()) end_.status = FinishTriage();
    triage_.reset();
    // The scratch folder is removed before saving, in case the disk is full.
    std::error_code ignored;
    std::filesystem::remove_all(store_.ScratchFolder(), ignored);
    const bool idle = has_gpu() ? store_.tally().plan_runs == earlier_runs
                                : store_.tally().cases == earlier_cases;
    store_.set_unfinished(idle || end_.interrupted || !end_.status.ok());
    end_.status.Update(Save());
    if (idle)
      end_.status.Update(absl::InternalError(
          has_gpu() ? "no plan was executed, so nothing was checked"
                    : "no case was planned, so nothing was checked"));

    return end_;
  }

 private:
  bool has_gpu() const { return !store_.environment().gpu.empty(); }

  // Returns whether there is time left and the user has not asked to stop.
  bool ShouldContinue(absl::Time deadline) {
    end_.interrupted = observer_.should_stop();
    return !end_.interrupted && sys::MonotonicNow() < deadline;
  }

  // `earlier_cases` is how many cases the folder's earlier runs have judged.
  absl::Status Fuzz(int64_t earlier_cases) {
    Fleet fleet(options_, store_,
                [this](const store::CaseReport& report, FuzzTarget target) {
                  return HandleReport(report, target);
                });
    TS_RETURN_IF_ERROR(fleet.Start());
    const auto has_cases_left = [&] {
      return store_.tally().cases - earlier_cases < options_.cases;
    };
    while (ShouldContinue(start_ + options_.time - time_for_triage_) &&
           has_cases_left()) {
      TS_RETURN_IF_ERROR(fleet.Poll());
      store_.tally().seconds =
          earlier_seconds_ +
          absl::ToDoubleSeconds(sys::MonotonicNow() - start_);
      // Triage has much to do only early in a campaign, so it shares the jobs'
      // cores and has none reserved.
      TS_RETURN_IF_ERROR(triage_->Pump(options_.jobs, /*fuzzing=*/true));
      if (sanitizer_) TS_RETURN_IF_ERROR(TakeSanitizerResults());
      TS_RETURN_IF_ERROR(Tick());
    }
    const absl::Duration fuzzed = sys::MonotonicNow() - start_;
    store_.tally().seconds = earlier_seconds_ + absl::ToDoubleSeconds(fuzzed);
    if (!end_.interrupted && has_cases_left() && fuzzed < options_.time)
      store_.tally().triage_seconds +=
          absl::ToDoubleSeconds(options_.time - fuzzed + absl::Milliseconds(1));
    return absl::OkStatus();
  }

  // Returns how long before the end fuzzing must stop for triage to finish in
  // time.
  absl::Duration TimeNeededForTriage() const {
    const absl::Duration most = std::min(options_.time / 3, absl::Minutes(5));
    if (sys::MonotonicNow() + most + absl::Seconds(2) < start_ + options_.time)
      return absl::ZeroDuration();
    return std::min(most, triage_->Backlog(options_.jobs));
  }

  // Runs triage after fuzzing has stopped. The work that decides the exit code,
  // which is new findings and experiments, comes first, and only that work may
  // exceed the campaign's time.
  absl::Status FinishTriage() {
    using Work = TriageQueue::Work;
    const absl::Time now = sys::MonotonicNow();
    const absl::Time end =
        std::max(start_ + options_.time, now + absl::Seconds(10));
    // After this time, no reduction of a known cause is started.
    const absl::Time last_known =
        end - std::min((end - now) / 3, absl::Seconds(30));

    while (ShouldContinue(end + std::clamp(options_.time / 4, absl::Seconds(10),
                                           absl::Minutes(5)))) {
      const Work least =
          sys::MonotonicNow() < last_known ? Work::kKnown : Work::kTest;
      TS_RETURN_IF_ERROR(
          triage_->Pump(options_.jobs, /*fuzzing=*/false, least));
      if (!triage_->busy(least)) break;
      absl::SleepFor(absl::Milliseconds(100));
      TS_RETURN_IF_ERROR(Tick());
    }
    return absl::OkStatus();
  }

  absl::Status Tick() {
    const absl::Time now = sys::MonotonicNow();
    if (now - ticked_ < absl::Seconds(1)) return absl::OkStatus();
    ticked_ = now;
    observer_.on_tick();
    time_for_triage_ = TimeNeededForTriage();
    if (now - saved_ < absl::Seconds(10)) return absl::OkStatus();
    saved_ = now;
    return Save();
  }

  absl::Status Save() {
    store_.tally().RecordProgress(std::ssize(store_.catalog().Causes()));
    TS_RETURN_IF_ERROR(store_.Flush());
    return sys::WriteFile(store_.folder() / report::kCampaignPageFile,
                          report::RenderCampaignPage(store_));
  }

  absl::Status TakeSanitizerResults() {
    const SanitizerSample::Result result = sanitizer_->Pump();
    store_.tally().sanitized_cases += result.checked;
    for (const judge::Failure& failure : result.failures)
      TS_RETURN_IF_ERROR(
          triage_->Submit({failure, store_.environment(),
                           reduce::Detector::kComputeSanitizer}));
    return absl::OkStatus();
  }

  absl::Status HandleReport(const store::CaseReport& report,
                            FuzzTarget target) {
    if (report.verdict == Verdict::kHarnessError)
      TS_RETURN_IF_ERROR(HandleHarnessError(report.reason, report.case_text));
    // fuzz_frontend only plans. When there is a GPU, an invalid graph that got
    // a plan there is no finding, because building the plan may still refuse
    // it.
    const bool undecided = has_gpu() && target == FuzzTarget::kFrontend &&
                           report.verdict == Verdict::kAcceptedInvalid;
    if (undecided ||
        (report.verdict == Verdict::kHarnessError && report.families.empty()))
      return absl::OkStatus();
    if (report.only_lowered) {
      ++store_.tally().lowered_cases;
      return absl::OkStatus();
    }
    store_.tally().Add(report);
    for (const judge::Failure& failure : report.failures) {
      const bool sanitized = target == FuzzTarget::kFrontend &&
                             failure.diagnosis.verdict == Verdict::kCrash;
      TS_RETURN_IF_ERROR(
          triage_->Submit({failure, store_.environment(),
                           sanitized ? reduce::Detector::kHostSanitizers
                                     : reduce::Detector::kWorker}));
    }
    // A case that ends the worker is kept out of the corpus, since as a seed it
    // would end the worker at every start.
    if (IsFatal(report.verdict) || report.verdict == Verdict::kHarnessError)
      return absl::OkStatus();
    // cuDNN can refuse graphs with a broken GPU, so only an executed plan shows
    // that the GPU still works.
    if (!has_gpu() || report.plan_runs > 0) harness_errors_in_a_row_ = 0;
    if (sanitizer_ && report.verdict == Verdict::kPass &&
        !report.case_text.empty())
      sanitizer_->Offer(report.families, report.case_text);
    return store_.OfferToCorpus(report.new_features, report.case_text);
  }

  absl::Status HandleHarnessError(const std::string& reason,
                                  const std::string& case_text) {
    constexpr size_t kNotes = 5;
    ++end_.harness_errors;
    std::string note = reason;
    if (!case_text.empty()) {
      TS_ASSIGN_OR_RETURN(const sys::Path kept,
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
  store::CampaignStore& store_;
  const CampaignObserver& observer_;
  const double earlier_seconds_;
  const absl::Time start_ = sys::MonotonicNow();
  absl::Time ticked_ = start_;
  absl::Time saved_ = start_;
  // The latest result of TimeNeededForTriage.
  absl::Duration time_for_triage_;
  std::optional<TriageQueue> triage_;
  std::optional<SanitizerSample> sanitizer_;
  int harness_errors_in_a_row_ = 0;
  CampaignEnd end_;
};

}  // namespace

CampaignEnd RunCampaign(const CampaignOptions& options,
                        store::CampaignStore& store,
                        const CampaignObserver& observer) {
  return Supervisor(options, store, observer).Run();
}

}  // namespace tensorsift::campaign
