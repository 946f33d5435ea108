// Adds case reports and other campaigns to a campaign's statistics, and lays
// those out as tables.

#include "fuzz/store/tally.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "oracle/random.h"

namespace tensorsift::store {

namespace {

void AddTo(int64_t& sum, int64_t more) { sum += more; }

void AddTo(double& sum, double more) { sum += more; }

void AddTo(Reach& sum, const Reach& more) {
  sum = {sum.generated + more.generated, sum.planned + more.planned,
         sum.executed + more.executed};
}

template <typename Value>
void AddTo(std::map<std::string, Value>& sums,
           const std::map<std::string, Value>& more) {
  for (const auto& [key, value] : more) AddTo(sums[key], value);
}

void AddTo(FocusTally& sum, const FocusTally& more) {
  sum.cases += more.cases;
  sum.valid += more.valid;
  sum.planned += more.planned;
  sum.plan_runs += more.plan_runs;
  AddTo(sum.seconds, more.seconds);
}

FocusTally FocusTallyOf(const CaseReport& report) {
  // A graph that crashes in planning neither got a plan nor was declined, so it
  // is left out of the valid cases.
  const bool valid =
      !report.traits.empty() &&
      (!report.engines.empty() || report.verdict == Verdict::kUnsupported);
  FocusTally one{.cases = 1,
                 .valid = valid ? 1 : 0,
                 .planned = valid && !report.engines.empty() ? 1 : 0,
                 .plan_runs = report.plan_runs};
  for (worker::Activity activity : AllValues<worker::Activity>())
    one.seconds[std::string(Name(activity))] =
        report.time_spent[static_cast<size_t>(activity)];
  return one;
}

// Returns how many of the family's cases have a verdict from `first` to `last`.
int64_t CasesBetween(const FamilyTally& family, Verdict first, Verdict last) {
  int64_t total = 0;
  for (const auto& [name, count] : family.verdicts) {
    if (FromName<Verdict>(name) >= first && FromName<Verdict>(name) <= last)
      total += count;
  }
  return total;
}

// Returns the last point at or before `seconds`, without interpolating.
ProgressPoint ProgressAt(const std::vector<ProgressPoint>& points,
                         double seconds) {
  const auto later =
      std::ranges::upper_bound(points, seconds, {}, &ProgressPoint::seconds);
  return later == points.begin() ? ProgressPoint() : *(later - 1);
}

}  // namespace

void DistinctCount::Merge(const DistinctCount& other) {
  shift = std::max(shift, other.shift);
  for (uint64_t hash : std::exchange(sample, {})) Add(hash);
  for (uint64_t hash : other.sample) Add(hash);
}

void Tally::Merge(const Tally& other) {
  std::vector<ProgressPoint> points =
      other.seconds > seconds ? other.progress : progress;
  for (ProgressPoint& point : points) {
    const ProgressPoint a = ProgressAt(progress, point.seconds);
    const ProgressPoint b = ProgressAt(other.progress, point.seconds);
    // The findings are not summed, because both campaigns may have had the same
    // ones.
    point = {point.seconds, a.cases + b.cases, a.plan_runs + b.plan_runs,
             std::max(a.findings, b.findings)};
  }
  progress = std::move(points);
  seconds = std::max(seconds, other.seconds);
  worker_peak_bytes = std::max(worker_peak_bytes, other.worker_peak_bytes);
  for (int64_t Tally::* count :
       {&Tally::cases, &Tally::plan_runs, &Tally::self_test_inputs,
        &Tally::sanitized_cases, &Tally::failures_not_kept, &Tally::peer_seeds,
        &Tally::lowered_cases})
    this->*count += other.*count;
  distinct_plans.Merge(other.distinct_plans);
  configurations.Merge(other.configurations);
  kernels.Merge(other.kernels);
  for (const auto& [name, plans] : other.family_plans)
    family_plans[name].Merge(plans);
  for (const auto& [name, focus] : other.focuses) AddTo(focuses[name], focus);
  for (const auto& [name, family] : other.families) {
    families[name].plan_runs += family.plan_runs;
    AddTo(families[name].verdicts, family.verdicts);
    AddTo(families[name].engines, family.engines);
  }
  AddTo(traits, other.traits);
  AddTo(pairs, other.pairs);
}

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
  const auto reach = [&](Reach& counts, bool executed) {
    ++counts.generated;
    counts.planned += report.engines.empty() ? 0 : 1;
    counts.executed += executed ? 1 : 0;
  };
  for (const std::string& trait : report.traits)
    reach(traits[trait], report.plan_runs > 0);
  for (size_t i = 0; i < report.pair_features.size(); ++i) {
    for (size_t j = 0; j < i; ++j)
      reach(pairs[report.main_family][report.pair_features[j]]
                 [report.pair_features[i]],
            report.plan_runs > 0);
  }
  for (const std::string& engine : report.engines)
    reach(family.engines[engine],
          std::ranges::count(report.executed_plans, engine, EngineOf) > 0);
  for (const std::string& plan : report.executed_plans) {
    const uint64_t pair =
        oracle::SplitMix(report.graph_hash ^ oracle::StableHash(plan)).Next();
    distinct_plans.Add(pair);
    family_plans[report.main_family].Add(pair);
    configurations.Add(
        oracle::SplitMix(oracle::StableHash(report.families + plan)).Next());
  }
  for (uint64_t kernel : report.kernels) kernels.Add(kernel);
  if (!report.focus.empty()) AddTo(focuses[report.focus], FocusTallyOf(report));
}

void Tally::RecordProgress(int64_t findings) {
  constexpr size_t kMaxPoints = 400;
  // The points are spaced more widely as time passes. The last point is
  // replaced if it is too close to the one before it, so the list always ends
  // with the latest totals.
  if (progress.size() > 1 && seconds - progress[progress.size() - 2].seconds <
                                 2 * seconds / kMaxPoints)
    progress.pop_back();
  progress.push_back({seconds, cases, plan_runs, findings});
  if (progress.size() <= kMaxPoints) return;
  size_t index = 0;
  std::erase_if(progress,
                [&](const ProgressPoint&) { return index++ % 2 == 1; });
}

std::vector<std::vector<std::string>> Tally::Table() const {
  std::vector<std::vector<std::string>> rows = {
      {"ops", "cases", "pass", "failing", "inconclusive", "planned", "declined",
       "plan runs"}};
  for (const auto& [name, family] : families) {
    const auto between = [&family](Verdict first, Verdict last) {
      return absl::StrCat(CasesBetween(family, first, last));
    };
    using enum Verdict;
    rows.push_back(
        {name, between(kHarnessError, kRefused), between(kPass, kPass),
         between(kCrash, kCompileError), between(kInconclusive, kInconclusive),
         between(kPlanned, kPlanned), between(kUnsupported, kRefused),
         absl::StrCat(family.plan_runs)});
  }
  return rows;
}

std::vector<std::vector<std::string>> Tally::TimeTable() const {
  std::vector<std::vector<std::string>> rows = {
      {"focus", "cases", "valid", "got a plan", "plan runs"}};
  for (absl::string_view activity : kEnumNames<worker::Activity>)
    rows[0].push_back(absl::StrCat(activity, ", s"));
  for (auto [name, focus] : focuses) {
    std::vector<std::string>& row = rows.emplace_back(std::vector{name});
    for (int64_t count :
         {focus.cases, focus.valid, focus.planned, focus.plan_runs})
      row.push_back(absl::StrCat(count));
    for (absl::string_view activity : kEnumNames<worker::Activity>)
      row.push_back(
          absl::StrFormat("%.1f", focus.seconds[std::string(activity)]));
  }
  return rows;
}

int64_t Tally::CasesWith(Verdict verdict) const {
  int64_t total = 0;
  for (const auto& [name, family] : families)
    total += CasesBetween(family, verdict, verdict);
  return total;
}

}  // namespace tensorsift::store
