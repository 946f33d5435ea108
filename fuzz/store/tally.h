#ifndef TENSORSIFT_FUZZ_STORE_TALLY_H_
#define TENSORSIFT_FUZZ_STORE_TALLY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "fuzz/store/case_report.h"

namespace tensorsift {

// Counts distinct hashes in bounded memory: exactly up to kExactUpTo, and then
// from a sample, to within about 2%.
struct DistinctCount {
  static constexpr size_t kExactUpTo = 1 << 15;

  void Add(uint64_t hash);
  void Merge(const DistinctCount& other);
  int64_t Estimate() const {
    return static_cast<int64_t>(sample.size()) << shift;
  }

  int shift = 0;  // The sample holds the hashes with this many low bits clear.
  std::set<uint64_t> sample;
};

// How far the cases with some trait or engine got. Each count includes the
// next.
struct Reach {
  int64_t generated = 0;
  int64_t planned = 0;
  int64_t executed = 0;
};

// By the first feature and the second, in alphabetical order.
using PairCounts = std::map<std::string, std::map<std::string, Reach>>;

struct FamilyTally {
  int64_t plan_runs = 0;
  std::map<std::string, int64_t> verdicts;
  std::map<std::string, Reach> engines;
};

// Of the jobs that use a worker.
struct FocusTally {
  int64_t cases = 0;
  int64_t valid = 0;
  int64_t planned = 0;  // Of the valid.
  int64_t plan_runs = 0;
  std::map<std::string, double> seconds;  // By activity.
};

struct ProgressPoint {
  double seconds = 0;
  int64_t cases = 0;
  int64_t plan_runs = 0;
  int64_t findings = 0;
};

// What a campaign has done, over all of its runs.
struct Tally {
  void Add(const CaseReport& report);
  // Adds a campaign that ran at the same time.
  void Merge(const Tally& other);
  void MarkProgress(int64_t findings);
  int64_t CasesWith(Verdict verdict) const;
  // Cases by ops and verdict, with the headings as the first row.
  std::vector<std::vector<std::string>> Table() const;
  // Likewise where each focus's time went.
  std::vector<std::vector<std::string>> TimeTable() const;

  double seconds = 0;
  int64_t cases = 0;
  int64_t plan_runs = 0;
  int64_t self_test_inputs = 0;  // Those of fuzz_case, which cuDNN never sees.
  int64_t sanitized_cases = 0;
  int64_t failures_not_kept = 0;  // While triage was too far behind.
  int64_t worker_peak_bytes = 0;
  DistinctCount distinct_plans;  // Pairs of a graph and an executed plan.
  std::map<std::string, FamilyTally> families;
  std::map<std::string, Reach> traits;
  std::vector<ProgressPoint> progress;

  // These are stored beside the rest.
  std::map<std::string, PairCounts> pairs;  // By main family.
  DistinctCount configurations;  // Op families with an engine and its knobs.
  DistinctCount kernels;
  std::map<std::string, DistinctCount> family_plans;  // By main family.
  std::map<std::string, FocusTally> focuses;
  int64_t peer_seeds = 0;
  double triage_seconds =
      0;  // By which fuzzing stopped early, to let triage finish.
  int64_t lowered_cases = 0;  // Which fuzz_frontend spared the heuristics.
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

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_STORE_TALLY_H_
