// Defines the message that a libFuzzer process sends to the campaign's
// supervisor after each case.

#ifndef TENSORSIFT_FUZZ_STORE_CASE_REPORT_H_
#define TENSORSIFT_FUZZ_STORE_CASE_REPORT_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/case.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/system/channel.h"
#include "fuzz/worker/time_spent.h"

namespace tensorsift::store {

struct CaseReport {
  Verdict verdict = Verdict::kPass;
  // The reason for a harness error. Empty for other verdicts.
  std::string reason;
  // The graph's op families, as FamiliesOf returns them.
  std::string families;
  // The graph's traits. This field and the next two are empty for an invalid
  // graph.
  std::vector<std::string> traits;
  std::string main_family;
  // The graph's properties whose pairs the campaign counts, as PairFeaturesOf
  // returns them.
  std::vector<std::string> pair_features;
  // The engines that were offered for the graph.
  std::set<std::string> engines;
  // How many executions of plans were checked.
  int64_t plan_runs = 0;
  // A hash of the graph, or 0 if no plan was executed.
  uint64_t graph_hash = 0;
  std::vector<std::string> executed_plans;
  // The hashes of the names of the kernels that were launched.
  std::set<uint64_t> kernels;
  // The libFuzzer coverage counters that this case was the first in its process
  // to reach.
  std::vector<uint32_t> new_features;
  // The case as JSON. It is sent only with new features, with a harness error,
  // and for a sample of the other cases.
  std::string case_text;
  std::vector<judge::Failure> failures;
  // The worker's peak use of memory.
  int64_t worker_bytes = 0;
  // Whether the graph was only passed through the frontend, without asking
  // cuDNN's heuristics for plans. Such a report has no verdict.
  bool only_lowered = false;
  // The focus to which the case's time is charged. Empty unless a worker ran
  // the case.
  std::string focus;
  worker::TimeSpent time_spent{};
};

// Returns a report with the fields that follow from the case and its outcome.
// The caller fills in the rest.
CaseReport ReportOf(const Case& test_case, const judge::Outcome& outcome);

sys::Message ToMessage(const CaseReport& report);
absl::StatusOr<CaseReport> ReadCaseReport(const sys::Message& message);

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_CASE_REPORT_H_
