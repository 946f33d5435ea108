// Tests properties of the gate's colour on randomly drawn results, both whole
// and in shards.

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "fuzz/gate/shards.h"
#include "fuzz/generate/rng.h"
#include "fuzz/judge/signing.h"
#include "tests/unit/helpers.h"

namespace tensorsift::gate_property_test {

namespace {

using enum Verdict;

// How a pretend library behaves on one case, before the gate records that.
struct Trial {
  gate::CaseResult entry;
  std::vector<judge::PlanOutcome> plans;  // The first plan is the default plan.
  double microseconds = 100;
  int shown = 3;  // In how many of three runs a failure appears.
};
using Trials = std::vector<Trial>;

judge::PlanOutcome Plan(const std::string& name, Verdict verdict) {
  judge::PlanOutcome plan{{verdict}, name};
  plan.runs = verdict <= kPass && verdict != kCompileError ? 4 : 0;
  return plan;
}

Verdict AnyFailure(generate::Rng& rng) {
  return rng.Pick({kHang, kDeviceFault, kOutOfBounds, kMismatch,
                   kNondeterministic, kExecuteError});
}

// Draws several cases. The first is the user's own, and its default plan is
// right and its last plan wrong.
Trials DrawTrials(generate::Rng& rng) {
  Trials trials(rng.Between(4, 9));
  for (size_t i = 0; i < trials.size(); ++i) {
    Trial& trial = trials[i];
    trial.entry = {absl::StrCat("case", i),
                   i == 0
                       ? gate::Origin::kUser
                       : rng.Pick({gate::Origin::kUser, gate::Origin::kCorpus,
                                   gate::Origin::kSuite}),
                   OneOp({"neg"}, {{1, 2, 3}}, {1, 2, 3})};
    trial.entry.test_case.data.seed = i;
    for (int64_t plan = 0, count = rng.Between(2, 5); plan < count; ++plan)
      trial.plans.push_back(
          Plan(absl::StrCat("eng", plan, "_k1=", i),
               plan > 0 && rng.Chance(0.2) ? AnyFailure(rng) : kPass));
  }
  trials[0].plans.push_back(Plan("eng8", AnyFailure(rng)));
  return trials;
}

gate::CaseResult Record(Trial trial) {
  judge::Outcome outcome{{kUnsupported}};
  if (!trial.plans.empty()) {
    trial.plans.front().is_default = true;
    outcome.plans = trial.plans;
    judge::SummarizePlans(Topology(trial.entry.test_case.graph),
                          Pattern::kIntegers, outcome);
  }
  trial.entry.Record(outcome);
  for (auto& [plan, cost] : trial.entry.costs)
    cost.time = {trial.microseconds, 0.01};
  for (gate::CaseFailure& failure : trial.entry.failures) {
    failure.shown = trial.shown;
    failure.tried = 3;
  }
  return trial.entry;
}

gate::Results Record(const Trials& trials) {
  gate::Results results{{.gpu = "some", .cudnn = "9.0.0"}};
  for (const Trial& trial : trials) results.cases.push_back(Record(trial));
  return results;
}

// Returns the gate's colour. The baseline and the shards are written to their
// stored formats and read back, as in a real run.
gate::Colour ColourOf(const Trials& before, const Trials& now, int shards) {
  const gate::Results baseline =
      gate::ParseResults(gate::FormatResults(Record(before))).value();
  const gate::Results all = Record(now);
  const auto run_of = [&](const gate::Results& results) {
    return gate::GateRun{results, baseline,
                         gate::CompareResults(results, &baseline, {}), 0.1};
  };
  gate::GateRun run = run_of(all);
  run.error = gate::CheckConclusive(run);
  if (shards == 0) return gate::Decide(run).colour;
  std::vector<gate::Shard> parts;
  for (int index = 0; index < shards; ++index) {
    gate::Results part = all;
    gate::Shard shard{index, shards,
                      gate::KeepCasesOfShard(index, shards, part.cases),
                      "baseline"};
    shard.run = run_of(part);
    gate::KeepBaselineOfShard(shard, all.cases, *shard.run.baseline);
    parts.push_back(gate::ParseShard(gate::FormatShard(shard)).value());
  }
  return gate::Decide(gate::JoinShards(parts)).colour;
}

Trial& Any(generate::Rng& rng, Trials& trials) {
  return trials[rng.Below(std::ssize(trials))];
}

judge::PlanOutcome& AnyPassing(generate::Rng& rng, Trial& trial) {
  while (true) {
    judge::PlanOutcome& plan = trial.plans[rng.Below(std::ssize(trial.plans))];
    if (plan.verdict == kPass) return plan;
  }
}

void Turn(judge::PlanOutcome& plan, Verdict verdict) {
  plan = Plan(plan.name, verdict);
}

using Worsening = std::function<void(generate::Rng&, Trials&)>;

std::map<std::string, Worsening> Worsenings() {
  return {
      {"a right plan fails",
       [](generate::Rng& rng, Trials& all) {
         Turn(AnyPassing(rng, Any(rng, all)), AnyFailure(rng));
       }},
      {"a right plan does not compile",
       [](generate::Rng& rng, Trials& all) {
         Turn(AnyPassing(rng, Any(rng, all)), kCompileError);
       }},
      {"a right plan is wrong now and then",
       [](generate::Rng& rng, Trials& all) {
         Turn(AnyPassing(rng, all[0]), kMismatch);
         all[0].shown = static_cast<int>(rng.Between(1, 2));
       }},
      {"a new engine fails",
       [](generate::Rng& rng, Trials& all) {
         Any(rng, all).plans.push_back(Plan("eng9", AnyFailure(rng)));
       }},
      {"a wrong plan fails in another way",
       [](generate::Rng&, Trials& all) { Turn(all[0].plans.back(), kCrash); }},
      {"a wrong plan becomes the default",
       [](generate::Rng&, Trials& all) {
         std::swap(all[0].plans.front(), all[0].plans.back());
       }},
      {"a wrong plan is now used",
       [](generate::Rng&, Trials& all) {
         all[0].entry.test_case.used = {"eng8"};
       }},
      {"a graph is declined",
       [](generate::Rng& rng, Trials& all) { Any(rng, all).plans.clear(); }},
      {"a plan of the user's is left open",
       [](generate::Rng& rng, Trials& all) {
         Turn(AnyPassing(rng, all[0]), rng.Pick({kInconclusive, kPlanned}));
       }},
      {"a case is not executed, of few",
       [](generate::Rng& rng, Trials& all) {
         for (judge::PlanOutcome& plan : Any(rng, all).plans)
           Turn(plan, kPlanned);
       }},
      {"the user's cases are left out",
       [](generate::Rng&, Trials& all) {
         std::erase_if(all, [](const Trial& trial) {
           return trial.entry.origin == gate::Origin::kUser;
         });
       }},
      {"the harness fails",
       [](generate::Rng& rng, Trials& all) {
         Turn(Any(rng, all).plans.back(), kHarnessError);
       }},
      {"the default plan is slower", [](generate::Rng& rng, Trials& all) {
         Any(rng, all).microseconds *= 1.2;
       }}};
}

TEST(GateProperty, AResultThatIsWorseInAnyOneWayIsNotGreen) {
  generate::Rng rng(15);
  for (int round = 0; round < 25 && !HasFailure(); ++round) {
    const Trials before = DrawTrials(rng);
    for (const int shards : {0, static_cast<int>(rng.Between(1, 4))}) {
      EXPECT_EQ(ColourOf(before, before, shards), gate::Colour::kGreen);
      for (const auto& [name, worsen] : Worsenings()) {
        Trials now = before;
        worsen(rng, now);
        EXPECT_NE(ColourOf(before, now, shards), gate::Colour::kGreen)
            << name << ", in round " << round << " with " << shards
            << " shards";
      }
    }
  }
}

TEST(Gate, TheSuitesFailureThatComesAndGoesNeedsItsLikeOnTheBaseline) {
  const auto colour = [](gate::Origin origin, Verdict elsewhere, Verdict was,
                         Verdict is) {
    Trials before(2);
    for (Trial& trial : before) {
      trial.entry = {absl::StrCat(&trial - before.data()), origin,
                     OneOp({"neg"}, {{1, 2, 3}}, {1, 2, 3})};
      trial.plans = {Plan("eng0", kPass), Plan("eng1", was)};
    }
    // This graph gives the failure another signature.
    before[1].entry.test_case =
        OneOp({"neg"}, {{2, 2, 3, 70000}}, {2, 2, 3, 70000});
    Turn(before[1].plans[1], elsewhere);
    Trials now = before;
    Turn(now[0].plans[1], is);
    now[0].shown = 1;
    return ColourOf(before, now, 0);
  };
  using enum gate::Origin;
  EXPECT_EQ(colour(kSuite, kNondeterministic, kPass, kNondeterministic),
            gate::Colour::kGreen);
  EXPECT_EQ(colour(kSuite, kPass, kHang, kDeviceFault), gate::Colour::kGreen);
  EXPECT_EQ(colour(kSuite, kPass, kPass, kNondeterministic),
            gate::Colour::kRed);
  EXPECT_EQ(colour(kSuite, kNondeterministic, kPass, kMismatch),
            gate::Colour::kRed);
  EXPECT_EQ(colour(kUser, kNondeterministic, kPass, kNondeterministic),
            gate::Colour::kRed);
  EXPECT_EQ(colour(kUser, kPass, kHang, kDeviceFault), gate::Colour::kRed);
}

}  // namespace

}  // namespace tensorsift::gate_property_test
