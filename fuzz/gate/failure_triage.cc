// Collects the cases that have new failures as their results come in, and keeps
// a limited number of confirmations and reductions running on them.

#include "fuzz/gate/failure_triage.h"

#include <algorithm>
#include <utility>

#include <absl/time/clock.h>

namespace tensorsift::gate {

namespace {

FailureTriageOptions CancelledBy(const std::atomic<bool>& flag,
                                 FailureTriageOptions options) {
  options.candidate.worker.cancelled = &flag;
  if (options.baseline) options.baseline->worker.cancelled = &flag;
  return options;
}

triage::TriageOptions OptionsOfReduction(const FailureTriageOptions& options) {
  triage::TriageOptions made{.worker = options.candidate.worker,
                             .guard = options.candidate.guard,
                             .issues = options.live_issues};
  if (options.baseline) made.baseline = options.baseline->worker;
  return made;
}

// A release that breaks everything has more causes than anyone will read.
int MostReductions(const FailureTriageOptions& options) {
  constexpr int kPerJob = 3;
  return options.causes_to_shrink == 0
             ? 0
             : kPerJob * std::max(options.causes_to_shrink, options.jobs);
}

bool HasCase(const Results& results, const CaseResult& entry) {
  return std::ranges::count(results.cases, entry.name, &CaseResult::name) > 0;
}

}  // namespace

FailureTriage::FailureTriage(const FailureTriageOptions& options)
    : options_(CancelledBy(cancelled_, options)),
      confirmations_(options_.candidate, options_.baseline),
      reductions_(options.causes_to_shrink, MostReductions(options),
                  OptionsOfReduction(options_)) {}

FailureTriage::~FailureTriage() {
  cancelled_ = true;
  StopThread();
}

void FailureTriage::StopThread() { thread_ = std::jthread(); }

void FailureTriage::Begin(const Environment& candidate,
                          std::optional<Results> baseline) {
  suspects_.results = {candidate};
  if (baseline) {
    suspects_.baseline = Results{baseline->environment};
    for (CaseResult& result : baseline->cases)
      baseline_by_name_.emplace(result.name, std::move(result));
  }
  takes_results_ = true;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      bool has_changed = Poll();
      if (GateRun complete = TakeCompleteCases();
          !complete.results.cases.empty()) {
        ApplyTo(complete);
        has_changed |= AddSuspects(complete);
      }
      if (has_changed) StartTasks(options_.jobs / 2);
    }
  });
}

void FailureTriage::AddCandidateResult(const CaseResult& result) {
  const std::scoped_lock lock(mutex_);
  if (takes_results_ && !result.failures.empty()) waiting_.push_back(result);
}

void FailureTriage::AddBaselineResult(const CaseResult& result) {
  const std::scoped_lock lock(mutex_);
  if (takes_results_) baseline_by_name_.emplace(result.name, result);
}

GateRun FailureTriage::TakeCompleteCases() {
  GateRun complete{.results = {suspects_.results.environment}};
  if (suspects_.baseline)
    complete.baseline = Results{suspects_.baseline->environment};
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [&](const CaseResult& now) {
    if (complete.baseline) {
      const auto before = baseline_by_name_.find(now.name);
      if (before == baseline_by_name_.end() ||
          before->second.verdict == Verdict::kHarnessError ||
          before->second.Key() != now.Key())
        return false;
      complete.baseline->cases.push_back(before->second);
    }
    complete.results.cases.push_back(now);
    return true;
  });
  return complete;
}

bool FailureTriage::AddSuspects(const GateRun& run) {
  const size_t earlier_count = suspects_.results.cases.size();
  const ResultIndex earlier(run.baseline_or_null());
  for (const CaseDiff& diff : run.diffs) {
    const CaseResult& now = run.results.cases[diff.index];
    if (diff.change != Change::kNew || HasCase(suspects_.results, now))
      continue;
    suspects_.results.cases.push_back(now);
    if (const CaseResult* before = earlier.Find(now);
        before != nullptr && !HasCase(*suspects_.baseline, *before))
      suspects_.baseline->cases.push_back(*before);
  }
  return suspects_.results.cases.size() > earlier_count;
}

void FailureTriage::ApplyTo(GateRun& run) const {
  confirmations_.ApplyTo(run);
  run.diffs =
      CompareResults(run.results, run.baseline_or_null(), *options_.issues);
  reductions_.ApplyTo(run);
}

void FailureTriage::StartTasks(int jobs) {
  if (!confirmations_.status().ok()) return;
  ApplyTo(suspects_);
  const std::set<size_t> unsettled =
      confirmations_.Start(suspects_, jobs - running());
  reductions_.Start(suspects_, unsettled, jobs - running());
}

bool FailureTriage::Poll() {
  absl::SleepFor(absl::Milliseconds(20));
  const bool has_confirmed = confirmations_.Poll();
  return reductions_.Poll() || has_confirmed;
}

int FailureTriage::running() const {
  return confirmations_.running() + reductions_.running();
}

absl::Status FailureTriage::Finish(GateRun& run, sys::Progress& progress) {
  StopThread();
  suspects_ = {.results = {run.results.environment}};
  if (run.baseline) {
    // The baseline's other cases can excuse a failure too.
    suspects_.baseline = Results{run.baseline->environment};
    std::ranges::copy_if(run.baseline->cases,
                         std::back_inserter(suspects_.baseline->cases),
                         [](const CaseResult& before) {
                           return !before.failures.empty() || before.observed;
                         });
  }
  AddSuspects(run);
  const sys::Progress::Stage stage =
      progress.AddStage("confirming and reducing new failures", "", {1});
  stage.Report(0, 0);
  for (StartTasks(options_.jobs); running() > 0;) {
    if (Poll()) StartTasks(options_.jobs);
  }
  stage.Finish(0);
  if (!suspects_.results.cases.empty()) ApplyTo(run);
  std::ranges::move(reductions_.Notes(), std::back_inserter(run.notes));
  return confirmations_.status();
}

}  // namespace tensorsift::gate
