// Reads and writes a shard's file, and checks that shards fit together before
// joining them.

#include "fuzz/gate/shards.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/status_macros.h"
#include "fuzz/system/stored_json.h"
#include "fuzz/worker/outcome_json.h"
#include "oracle/random.h"

namespace tensorsift::gate {

void VisitFields(CaseDiff& diff, auto field) {
  field("change", diff.change);
  field("case", diff.index);
  field("verdict", diff.diagnosis.verdict);
  field("reason", diff.diagnosis.reason);
  field("signature", diff.diagnosis.signature);
  field("cause", diff.cause);
  field("why", diff.why);
  field("plans", diff.plans);
}

// The diffs and the results are large, and so are read one at a time.
void VisitFields(Shard& shard, auto field) {
  field("shard", shard.index);
  field("shards", shard.count);
  field("gate", shard.gate);
  field("against", shard.against);
  field("library", shard.library);
  field("coverage", shard.run.coverage);
  field("max_slowdown", shard.run.max_slowdown);
}

namespace {

constexpr int kShardFormat = 2;

// Turns one diff of a shard in format 1 into format 2.
void UpgradeDiff(const Shard& shard, nlohmann::json& diff) {
  diff.emplace("plans", nlohmann::json::array());
  // Releases without "against" called a failure flaky without checking that the
  // baseline has it too, so such a failure counts as new.
  if (shard.against.empty() &&
      diff.at("change").get<Change>() == Change::kFlaky)
    diff["change"] = Change::kNew;
}

absl::Status CheckOfOneGate(const Shard& a, const Shard& b) {
  const auto key = [](const Shard& shard) {
    const Environment& found = shard.run.results.environment;
    return std::tie(shard.count, shard.gate, shard.run.max_slowdown,
                    found.cudnn, found.cudnn_config, found.mlir, found.gpu,
                    found.frontend);
  };
  const auto baseline = [](const Shard& shard) {
    return shard.run.baseline ? "cuDNN " + shard.run.baseline->environment.cudnn
                              : "none";
  };
  const auto refuse = [&](const auto&... how) {
    return absl::FailedPreconditionError(
        absl::StrCat("shards ", a.index, " and ", b.index, " ", how...));
  };
  if (key(a) != key(b))
    return refuse(
        "differ in their number, cases, plans, limit, libraries or GPU");
  if (a.library != b.library)
    return refuse("ran on different builds of cuDNN ",
                  a.run.results.environment.cudnn);
  if (a.run.coverage != b.run.coverage)
    return refuse("differ in their ", importer::kCaptureFile,
                  " or in --allow-unchecked");
  if (a.against != b.against ||
      a.run.baseline.has_value() != b.run.baseline.has_value())
    return refuse("ran against different baselines (", baseline(a), " and ",
                  baseline(b), ") or known issues");
  return absl::OkStatus();
}

void Append(const std::vector<CaseResult>& cases, Results& results) {
  results.cases.insert(results.cases.end(), cases.begin(), cases.end());
}

absl::Status Join(const std::vector<Shard>& shards, GateRun& run) {
  if (shards.empty())
    return absl::FailedPreconditionError("no shard has a result");
  const Shard& first = shards.front();
  run.results.environment = first.run.results.environment;
  run.max_slowdown = first.run.max_slowdown;
  run.coverage = first.run.coverage;
  if (first.run.baseline) run.baseline = {first.run.baseline->environment};
  std::set<int> present;
  for (const Shard& shard : shards) {
    TS_RETURN_IF_ERROR(CheckOfOneGate(first, shard));
    if (!present.insert(shard.index).second)
      return absl::FailedPreconditionError(
          absl::StrCat("shard ", shard.index, " is given twice"));
    for (const CaseDiff& diff : shard.run.diffs)
      run.diffs.emplace_back(diff).index += run.results.cases.size();
    Append(shard.run.results.cases, run.results);
    if (run.baseline) Append(shard.run.baseline->cases, *run.baseline);
  }
  if (std::ssize(present) == first.count) return CheckConclusive(run);
  int missing = 0;
  while (present.contains(missing)) ++missing;
  return absl::FailedPreconditionError(
      absl::StrCat(first.count - std::ssize(present), " of ", first.count,
                   " shards have no result; the first is shard ", missing));
}

}  // namespace

uint64_t KeepCasesOfShard(int index, int count,
                          std::vector<CaseResult>& cases) {
  uint64_t gate = 0;
  for (const CaseResult& result : cases) {
    gate = oracle::SplitMix(gate ^ result.Key()).Next();
    if (result.plans) gate ^= oracle::StableHash(Name(*result.plans));
    if (result.plans == GatePlans::kUsed)
      gate = oracle::SplitMix(gate ^ oracle::StableHash(absl::StrJoin(
                                         result.test_case.used, " ")))
                 .Next();
  }
  std::vector<CaseResult> kept;
  for (size_t i = index; i < cases.size(); i += count)
    kept.push_back(std::move(cases[i]));
  cases = std::move(kept);
  return gate;
}

void KeepBaselineOfShard(const Shard& shard, const std::vector<CaseResult>& all,
                         Results& baseline) {
  const ResultIndex earlier(&baseline);
  std::map<const CaseResult*, size_t> owners;
  for (size_t i = 0; i < all.size(); ++i)
    owners.try_emplace(earlier.Find(all[i]), i % shard.count);
  std::vector<CaseResult> kept;
  for (const CaseResult& before : baseline.cases) {
    if (std::cmp_equal(owners[&before], shard.index)) kept.push_back(before);
  }
  baseline.cases = std::move(kept);
}

std::string FormatShard(const Shard& shard) {
  nlohmann::json json = shard;
  json["format"] = kShardFormat;
  json["remarks"] = shard.run.diffs;
  // The results are nested under a key, so that a shard cannot be mistaken for
  // a saved baseline.
  json["results"] = nlohmann::json::parse(FormatResults(shard.run.results));
  if (shard.run.baseline)
    json["baseline"] =
        nlohmann::json::parse(FormatResults(*shard.run.baseline));
  return sys::JsonLine(json);
}

absl::StatusOr<Shard> ParseShard(absl::string_view text) {
  Shard shard;
  GateRun& run = shard.run;
  absl::string_view results;
  absl::string_view baseline;
  TS_ASSIGN_OR_RETURN(
      const sys::JsonOutline outline,
      sys::OutlineOfJson(text, {"results", "baseline", "remarks"}));
  TS_RETURN_IF_ERROR(sys::ReadStoredJson(
      outline.text, kShardFormat, [&](nlohmann::json& json) {
        const bool is_old = json["format"] == 1;
        if (is_old)
          sys::AddMissingKeys(json, Shard(),
                              {"against", "library", "coverage"});
        json.get_to(shard);
        results = outline.Member(json.at("results"));
        if (json.contains("baseline"))
          baseline = outline.Member(json.at("baseline"));
        for (const nlohmann::json& number : json.at("remarks")) {
          nlohmann::json diff = outline.ParseMember(number);
          if (is_old) UpgradeDiff(shard, diff);
          run.diffs.push_back(diff);
        }
      }));
  TS_ASSIGN_OR_RETURN(run.results, ParseResults(results));
  if (!baseline.empty()) {
    TS_ASSIGN_OR_RETURN(run.baseline, ParseResults(baseline));
  }
  const auto lacks_case = [&](const CaseDiff& diff) {
    return diff.index >= run.results.cases.size();
  };
  if (shard.index < 0 || shard.index >= shard.count ||
      std::ranges::any_of(run.diffs, lacks_case))
    return absl::InvalidArgumentError("an index is out of range");
  return shard;
}

GateRun JoinShards(const std::vector<Shard>& shards) {
  GateRun run;
  run.error = Join(shards, run);
  return run;
}

}  // namespace tensorsift::gate
