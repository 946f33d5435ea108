// Defines the statistics of a campaign: how many cases it ran, with which
// verdicts, and what they covered.

#ifndef TENSORSIFT_FUZZ_STORE_TALLY_H_
#define TENSORSIFT_FUZZ_STORE_TALLY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/store/case_report.h"

namespace tensorsift::store {

// Counts distinct hashes in bounded memory: exactly up to kExactUpTo, and then
// from a sample, to within about 2%.
struct DistinctCount {
  static constexpr size_t kExactUpTo = 1 << 15;

  void Add(uint64_t hash);
  void Merge(const DistinctCount& other);
  int64_t Estimate() const {
    return static_cast<int64_t>(sample.size()) << shift;
  }

  // The sample holds only the hashes whose lowest `shift` bits are zero.
  int shift = 0;
  std::set<uint64_t> sample;
};

// How many cases with some trait or engine were generated, how many of those
// got a plan, and how many of those were executed.
struct Reach {
  int64_t generated = 0;
  int64_t planned = 0;
  int64_t executed = 0;
};

// The counts for each pair of a graph's features, by the alphabetically first
// feature and then the second.
using PairCounts = std::map<std::string, std::map<std::string, Reach>>;

// The counts for the cases with one combination of op families.
struct FamilyTally {
  int64_t plan_runs = 0;
  std::map<std::string, int64_t> verdicts;
  std::map<std::string, Reach> engines;
};

// The counts for one focus. Only the jobs that use a worker contribute.
struct FocusTally {
  int64_t cases = 0;
  int64_t valid = 0;
  // How many of the valid cases got a plan.
  int64_t planned = 0;
  int64_t plan_runs = 0;
  // The time spent, by the name of the Activity.
  std::map<std::string, double> seconds;
};

// The campaign's totals at one moment, for the chart of its progress.
struct ProgressPoint {
  double seconds = 0;
  int64_t cases = 0;
  int64_t plan_runs = 0;
  int64_t findings = 0;
};

// The counts of a campaign, summed over all of its runs.
struct Tally {
  void Add(const CaseReport& report);
  // Adds the counts of a campaign that ran at the same time, so `seconds`
  // becomes the longer of the two and not their sum.
  void Merge(const Tally& other);
  // Appends the current totals to `progress`, which is thinned to a bounded
  // length.
  void RecordProgress(int64_t findings);
  int64_t CasesWith(Verdict verdict) const;
  // Returns a table of the number of cases by op families and verdict. The
  // first row has the headings.
  std::vector<std::vector<std::string>> Table() const;
  // Returns a table of how each focus spent its time. The first row has the
  // headings.
  std::vector<std::vector<std::string>> TimeTable() const;

  double seconds = 0;
  int64_t cases = 0;
  int64_t plan_runs = 0;
  // The inputs run by fuzz_case, which tests tensorsift's own code and never
  // calls cuDNN.
  int64_t self_test_inputs = 0;
  // The passing cases that were run again under compute-sanitizer.
  int64_t sanitized_cases = 0;
  // The failures that were dropped because too many findings were waiting for
  // triage.
  int64_t failures_not_kept = 0;
  int64_t worker_peak_bytes = 0;
  // The distinct pairs of a graph and a plan that was executed for it.
  DistinctCount distinct_plans;
  std::map<std::string, FamilyTally> families;
  std::map<std::string, Reach> traits;
  std::vector<ProgressPoint> progress;

  // The counts of feature pairs, by main family. In campaign.json this field
  // and the following ones are top-level keys, and the ones above are under
  // "tally".
  std::map<std::string, PairCounts> pairs;
  // The distinct pairs of op families and an executed plan.
  DistinctCount configurations;
  DistinctCount kernels;
  // Like `distinct_plans`, by main family.
  std::map<std::string, DistinctCount> family_plans;
  std::map<std::string, FocusTally> focuses;
  // The seed cases that were taken from the corpora of other campaigns.
  int64_t peer_seeds = 0;
  // The seconds by which fuzzing stopped early to let triage finish.
  double triage_seconds = 0;
  // The cases that fuzz_frontend only passed through the frontend, without
  // asking cuDNN's heuristics for plans.
  int64_t lowered_cases = 0;
};

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DistinctCount, shift, sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reach, generated, planned, executed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FamilyTally, plan_runs, verdicts, engines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FocusTally, cases, valid, planned, plan_runs,
                                   seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgressPoint, seconds, cases, plan_runs,
                                   findings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, seconds, cases, plan_runs,
                                   self_test_inputs, sanitized_cases,
                                   failures_not_kept, worker_peak_bytes,
                                   distinct_plans, families, traits, progress)
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorsift::store

#endif  // TENSORSIFT_FUZZ_STORE_TALLY_H_
