#include "fuzz/campaign/tally.h"

#include <algorithm>
#include <bit>

#include "oracle/random.h"

namespace tensorsift {

void DistinctCount::Add(uint64_t hash) {
  if (std::countr_zero(hash) >= shift) sample.insert(hash);
  while (sample.size() > kExactUpTo) {
    ++shift;
    std::erase_if(sample, [this](uint64_t kept) {
      return std::countr_zero(kept) < shift;
    });
  }
}

void Tally::Add(const CaseReport& report) {
  ++cases;
  plan_runs += report.plan_runs;
  worker_peak_bytes = std::max(worker_peak_bytes, report.worker_bytes);
  FamilyTally& family = families[report.families];
  family.plan_runs += report.plan_runs;
  ++family.verdicts[std::string(Name(report.verdict))];
  for (const std::string& plan : report.executed_plans)
    distinct_plans.Add(SplitMix(report.graph_hash ^ StableHash(plan)).Next());
}

int64_t Tally::CasesWith(Verdict verdict) const {
  int64_t total = 0;
  for (const auto& [name, family] : families) {
    if (const auto found = family.verdicts.find(std::string(Name(verdict)));
        found != family.verdicts.end())
      total += found->second;
  }
  return total;
}

}  // namespace tensorsift
