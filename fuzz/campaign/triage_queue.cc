// Ranks the findings that need triage, runs their tasks on threads, and stores
// the results.

#include "fuzz/campaign/triage_queue.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/graph/status_macros.h"
#include "fuzz/generate/large.h"
#include "fuzz/triage/derived_issue.h"

namespace tensorsift::campaign {
namespace {

using Work = TriageQueue::Work;

// Returns the work that the finding needs next, or nothing if it needs none.
std::optional<Work> WorkFor(const triage::Finding& finding,
                            const store::Cause& cause) {
  const bool is_open =
      finding.is_attributed() && finding.match == triage::Match::kLikely;
  if (is_open && !finding.tested) return Work::kTest;
  if (finding.stage == triage::Stage::kDone) return std::nullopt;
  if (&finding == cause.head)
    return cause.is_head_accounted_for() ? Work::kKnown : Work::kNew;
  if (is_open && finding.is_raw()) return Work::kKnown;
  return std::nullopt;
}

bool IsLargeCase(const triage::Finding& finding) {
  return generate::IsLarge(finding.graph());
}

// Returns whether each run of the finding's case stalls the GPU for all
// processes.
bool StallsGpu(const triage::Finding& finding) {
  const Verdict verdict = finding.failure.diagnosis.verdict;
  return verdict == Verdict::kHang || verdict == Verdict::kDeviceFault;
}

}  // namespace

TriageQueue::TriageQueue(store::CampaignStore& store,
                         triage::TriageOptions options,
                         const store::Catalog* baseline, Hooks hooks)
    : store_(store),
      options_(std::move(options)),
      hooks_(std::move(hooks)),
      intake_(store, {store.catalog(), *options_.issues, baseline},
              hooks_.on_new_cause) {
  options_.worker.cancelled = &cancelled_;
}

TriageQueue::~TriageQueue() {
  cancelled_ = true;
  tasks_.clear();
}

bool TriageQueue::busy(Work least) const {
  return std::ranges::any_of(
      tasks_, [&](const Task& task) { return task.work <= least; });
}

absl::Status TriageQueue::Submit(triage::Finding raw) {
  raw.first_seen = store_.tally().seconds;
  const size_t before = store_.findings().size();
  const absl::Status status = intake_.Submit(raw);
  look_for_work_ = look_for_work_ || store_.findings().size() != before;
  return status;
}

std::vector<TriageQueue::Waiting> TriageQueue::Unfinished() const {
  // Within one kind of work, raw findings come before grouped ones, and causes
  // take turns so that one with many variants cannot delay the others. Short
  // signatures come first, as they explain the most other findings.
  using Urgency = std::tuple<Work, bool, size_t, bool, size_t>;
  std::multimap<Urgency, Waiting> waiting;
  for (const store::Cause& cause : store_.catalog().Causes()) {
    size_t turn = 0;
    const auto add = [&](const triage::Finding* finding) {
      const std::optional<Work> work = WorkFor(*finding, cause);
      if (!work || given_up_.contains(finding->signature())) return;
      const bool is_raw = finding->is_raw();
      waiting.emplace(Urgency(*work, !is_raw, turn++, StallsGpu(*finding),
                              is_raw ? finding->parsed_signature().size() : 0),
                      Waiting{finding, *work});
    };
    add(cause.head);
    std::ranges::for_each(cause.variants, add);
  }
  std::vector<Waiting> sorted;
  sorted.reserve(waiting.size());
  for (const auto& [urgency, entry] : waiting) sorted.push_back(entry);
  return sorted;
}

absl::Duration TriageQueue::Backlog(int threads) const {
  absl::Duration all;
  absl::Duration longest;
  for (const auto& [finding, work] : Unfinished()) {
    if (work == Work::kKnown) break;
    const absl::Duration own = work == Work::kTest
                                   ? test_time_
                                   : stage_time_ * (finding->is_raw() ? 2 : 1);
    all += own;
    longest = std::max(longest, own);
  }
  // The slowest finding takes about twice the mean.
  return 2 * longest + all / threads;
}

bool TriageQueue::CanStart(const triage::Finding& finding, Work work) const {
  // More large tasks would only wait for each other's GPU memory, and use up
  // their time limits.
  constexpr int kMostLargeTasks = 3;
  int large = 0;
  for (const Task& task : tasks_) {
    large += IsLargeCase(task.inputs.front()) && task.work <= work ? 1 : 0;
    for (const triage::Finding& input : task.inputs) {
      const bool may_explain_it =
          task.work == work && work != Work::kTest && input.is_raw() &&
          finding.is_raw() &&
          input.parsed_signature().kind == finding.parsed_signature().kind &&
          match::Compare(finding.TakeFingerprint(), {{input.TakeFingerprint()}})
                  .strength != match::Strength::kApart;
      if (may_explain_it || input.signature() == finding.signature())
        return false;
    }
  }
  return large < kMostLargeTasks || !IsLargeCase(finding);
}

void TriageQueue::StartTriage(const triage::Finding& finding, Work work) {
  const auto run = [finding, options = options_] {
    return std::vector{finding.is_raw() ? triage::Group(finding, options)
                                        : triage::Finish(finding, options)};
  };
  tasks_.push_back({{finding}, work, std::async(std::launch::async, run)});
}

void TriageQueue::StartTests(const triage::Finding& first,
                             const std::vector<Waiting>& waiting) {
  // Experiments share a worker, because a worker takes longer to start than
  // most experiments take to run.
  constexpr size_t kPerWorker = 6;
  const auto is_quick = [](const triage::Finding& finding) {
    return !IsLargeCase(finding) && !StallsGpu(finding) &&
           finding.detector == reduce::Detector::kWorker;
  };
  std::vector<triage::Finding> inputs = {first};
  for (const auto& [finding, work] : waiting) {
    if (inputs.size() == kPerWorker || !is_quick(first)) break;
    if (work == Work::kTest && finding != &first && is_quick(*finding) &&
        CanStart(*finding, work))
      inputs.push_back(*finding);
  }
  KnownIssues causes;
  for (const triage::Finding& input : inputs) {
    const triage::Finding* root =
        store_.catalog().CauseWithKey(input.variant_of).head;
    if (root != nullptr && root->variant_of.empty())
      causes.push_back(triage::KnownIssueFromFindings({root}));
  }
  tasks_.push_back({inputs, Work::kTest,
                    std::async(std::launch::async, triage::TestCauses, inputs,
                               causes, options_)});
}

absl::Status TriageQueue::StoreFinishedTasks() {
  for (auto task = tasks_.begin(); task != tasks_.end();) {
    if (task->results.wait_for(std::chrono::seconds(0)) !=
        std::future_status::ready) {
      ++task;
      continue;
    }
    std::vector<absl::StatusOr<triage::TriageResult>> results =
        task->results.get();
    const std::vector<triage::Finding> inputs = std::move(task->inputs);
    if (task->work != Work::kKnown) {
      absl::Duration& mean =
          task->work == Work::kTest ? test_time_ : stage_time_;
      mean +=
          ((sys::MonotonicNow() - task->start) / std::ssize(inputs) - mean) / 4;
    }
    task = tasks_.erase(task);
    look_for_work_ = true;
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].ok()) {
        TS_RETURN_IF_ERROR(
            intake_.StoreTriageResult(inputs[i], *std::move(results[i])));
        continue;
      }
      given_up_.insert(inputs[i].signature());
      TS_RETURN_IF_ERROR(
          hooks_.on_harness_error(std::string(results[i].status().message()),
                                  inputs[i].failure.failing));
    }
  }
  return absl::OkStatus();
}

absl::Status TriageQueue::Pump(int threads, bool fuzzing, Work least) {
  TS_RETURN_IF_ERROR(StoreFinishedTasks());
  const auto share = [&](int eighths, int at_least) {
    return fuzzing
               ? std::max(threads * eighths / 8, std::min(threads, at_least))
               : threads;
  };
  const std::array most = {share(4, 2), share(2, 1), share(1, 1)};
  const int most_in_all = share(5, 2);
  if (std::ssize(tasks_) >= most_in_all ||
      (!std::exchange(look_for_work_, false) && fuzzing))
    return absl::OkStatus();
  const std::vector<Waiting> waiting = Unfinished();
  for (const auto& [finding, work] : waiting) {
    if (work > least || std::ssize(tasks_) >= most_in_all) break;
    if (std::ranges::count(tasks_, work, &Task::work) >=
            most[static_cast<int>(work)] ||
        !CanStart(*finding, work))
      continue;
    if (work == Work::kTest) {
      StartTests(*finding, waiting);
    } else {
      StartTriage(*finding, work);
    }
  }
  return absl::OkStatus();
}

}  // namespace tensorsift::campaign
