#ifndef TENSORSIFT_FUZZ_CAMPAIGN_TALLY_H_
#define TENSORSIFT_FUZZ_CAMPAIGN_TALLY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <nlohmann/json.hpp>

#include "fuzz/campaign/case_report.h"

namespace tensorsift {

// Counts distinct hashes in bounded memory: exactly up to kExactUpTo, and then
// from a sample, to within about 2%.
struct DistinctCount {
  static constexpr size_t kExactUpTo = 1 << 15;

  void Add(uint64_t hash);
  int64_t Estimate() const {
    return static_cast<int64_t>(sample.size()) << shift;
  }

  int shift = 0;  // The sample holds the hashes with this many low bits clear.
  std::set<uint64_t> sample;
};

struct FamilyTally {
  int64_t plan_runs = 0;
  std::map<std::string, int64_t> verdicts;
};

// What a campaign has done, over all of its runs.
struct Tally {
  void Add(const CaseReport& report);
  int64_t CasesWith(Verdict verdict) const;

  double seconds = 0;
  int64_t cases = 0;
  int64_t plan_runs = 0;
  int64_t self_test_inputs = 0;  // Those of fuzz_case, which cuDNN never sees.
  int64_t worker_peak_bytes = 0;
  DistinctCount distinct_plans;  // Pairs of a graph and an executed plan.
  std::map<std::string, FamilyTally> families;
};

// NOLINTBEGIN(readability-identifier-naming): the library fixes these names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DistinctCount, shift, sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FamilyTally, plan_runs, verdicts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Tally, seconds, cases,
                                                plan_runs, self_test_inputs,
                                                worker_peak_bytes,
                                                distinct_plans, families)
// NOLINTEND(readability-identifier-naming)

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_CAMPAIGN_TALLY_H_
