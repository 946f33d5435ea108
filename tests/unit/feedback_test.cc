// Tests how Feedback chooses plans and follow-up cases, and the resizing of
// graphs that it relies on.

#include "fuzz/targets/feedback.h"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/targets/steering.h"
#include "tests/unit/helpers.h"

namespace tensorsift::feedback_test {
namespace {

constexpr absl::Duration kCompilation = absl::Seconds(1);
constexpr absl::Duration kCacheHit = absl::Milliseconds(200);

// Returns an outcome in which `count` plans passed, named eng1_k2=N for N from
// `first` up.
judge::Outcome Passed(int first, int count, bool compiled = false) {
  judge::Outcome outcome;
  for (int knob = first; knob < first + count; ++knob) {
    const std::string name = absl::StrCat("eng1_k2=", knob);
    outcome.offers.push_back({name, compiled});
    outcome.plans.push_back({.name = name, .runs = 4});
  }
  return outcome;
}

// Returns how many follow-ups one compilation gets when every follow-up takes
// the time `each`.
int FollowUpsTaking(absl::Duration each, targets::Feedback& feedback,
                    generate::Rng& rng) {
  const judge::Outcome outcome = Passed(0, 1, /*compiled=*/true);
  feedback.Learn(CorpusCase("sdpa_odd_lengths"), outcome, kCompilation);
  int count = 0;
  while (const auto next =
             feedback.FollowUp(rng, generate::Focus::kAttention)) {
    EXPECT_EQ(feedback.PlansFor(*next).name, "eng1_k2=0");
    feedback.Learn(*next, outcome, each);
    ++count;
  }
  return count;
}

TEST(Feedback, ASampleAlwaysCompilesAPlanOfAFavouredEngine) {
  std::vector<PlanOffer> offers = Passed(0, 200).offers;
  offers.push_back({"eng999", /*runtime_compiled=*/true});
  judge::PlanChoice choice{judge::PlanChoice::Kind::kSample};
  const auto samples_with_it = [&] {
    int count = 0;
    for (uint64_t seed = 0; seed < 40; ++seed)
      count += judge::ChoosePlans(offers, choice, seed).back() == 200 ? 1 : 0;
    return count;
  };
  EXPECT_LT(samples_with_it(), 10);
  choice.is_favoured = [](absl::string_view engine) {
    return engine == "eng999";
  };
  EXPECT_EQ(samples_with_it(), 40);
}

TEST(Steering, CasesOnANewEngineGetFourTimesTheTime) {
  const auto seconds_of_chains = [](bool are_new) {
    targets::Steering job({generate::Focus::kChain, generate::Focus::kDtype},
                          {});
    int chains = 0;
    for (int second = 0; second < 1000; ++second) {
      const bool chain = job.Next().focus == generate::Focus::kChain;
      job.BeginCase();
      job.EndCase(absl::Seconds(1), 0, chain && are_new);
      chains += chain ? 1 : 0;
    }
    return chains;
  };
  EXPECT_NEAR(seconds_of_chains(false), 500, 20);
  EXPECT_NEAR(seconds_of_chains(true), 800, 20);
}

TEST(Feedback, ASamplePrefersPlansThatNoJobHasRun) {
  const sys::ScratchFolder scratch;
  const Case conv = CorpusCase("conv_packed");
  targets::Feedback(scratch.path() / "counts")
      .Learn(conv, Passed(0, 190), kCacheHit);
  const targets::Feedback other_job(scratch.path() / "counts");
  const std::vector<int> chosen =
      judge::ChoosePlans(Passed(0, 200).offers, other_job.PlansFor(conv), 1);
  EXPECT_EQ(
      std::ranges::count_if(chosen, [](int index) { return index >= 190; }),
      10);
  EXPECT_EQ(chosen.front(), 0);
}

TEST(Feedback, AnUntriedKernelCountsAsNewlyReached) {
  targets::Feedback feedback({});
  judge::Outcome outcome = Passed(0, 2);
  outcome.plans[0].kernels = {"a", "b"};
  outcome.plans[1].kernels = {"b"};
  EXPECT_EQ(feedback.Learn(CorpusCase("conv_packed"), outcome, kCacheHit), 4);
  outcome.plans[1].kernels = {"c"};
  EXPECT_EQ(feedback.Learn(CorpusCase("conv_packed"), outcome, kCacheHit), 1);
}

TEST(Feedback, ACompiledEngineGetsItsTurnsOnEachOddLayout) {
  targets::Feedback feedback({});
  judge::Outcome outcome = Passed(0, 8);
  outcome.documented = Documented::kUnknown;
  outcome.offers.push_back({"eng71", /*runtime_compiled=*/true});
  const auto turns = [&](const Case& conv) {
    int count = 0;
    for (uint64_t seed = 0; seed < 100; ++seed)
      count += judge::ChoosePlans(outcome.offers, feedback.PlansFor(conv), seed)
                           .back() == 8
                   ? 1
                   : 0;
    return count;
  };
  const Case padded = CorpusCase("conv_padded_output");
  EXPECT_LT(turns(CorpusCase("conv_packed")), 20);
  outcome.plans.push_back({.name = "eng71", .runs = 4});
  // A failure is not followed up, so the next case gets a sample too.
  outcome.verdict = Verdict::kMismatch;
  for (int turn = 0; turn < targets::kTurnsOnEachLayout; ++turn) {
    EXPECT_EQ(turns(padded), 100);
    feedback.Learn(padded, outcome, kCompilation);
  }
  EXPECT_LT(turns(padded), 20);
}

TEST(Feedback, MutantsFollowWhileTheyReachUntriedPlans) {
  targets::Feedback feedback({});
  generate::Rng rng(1);
  Case conv = CorpusCase("conv_packed");
  conv.graph.usage.knob_seed = 7;
  feedback.Learn(conv, Passed(0, 5), kCacheHit);
  for (const judge::Outcome& outcome : {Passed(5, 5), Passed(0, 5)}) {
    const Case next =
        feedback.FollowUp(rng, generate::Focus::kConv).value_or(conv);
    EXPECT_NE(next.graph.usage.knob_seed, 7U);
    feedback.Learn(next, outcome, kCacheHit);
  }
  EXPECT_FALSE(feedback.FollowUp(rng, generate::Focus::kConv));
}

TEST(Feedback, AFailureIsNotFollowedUp) {
  targets::Feedback feedback({});
  generate::Rng rng(1);
  judge::Outcome outcome = Passed(0, 5);
  outcome.verdict = Verdict::kMismatch;
  feedback.Learn(CorpusCase("conv_packed"), outcome, kCacheHit);
  EXPECT_FALSE(feedback.FollowUp(rng, generate::Focus::kConv));
}

TEST(Feedback, ACompilationThatCheckedNothingIsNotFollowedUp) {
  targets::Feedback feedback({});
  generate::Rng rng(1);
  const Case attention = CorpusCase("sdpa_odd_lengths");
  const judge::Outcome passed = Passed(0, 1, /*compiled=*/true);
  judge::Outcome doubtful = passed;
  doubtful.verdict = doubtful.plans[0].verdict = Verdict::kInconclusive;
  feedback.Learn(attention, doubtful, kCompilation);
  EXPECT_FALSE(feedback.FollowUp(rng, generate::Focus::kAttention));

  feedback.Learn(attention, passed, kCompilation);
  ASSERT_TRUE(feedback.FollowUp(rng, generate::Focus::kAttention));
  feedback.Learn(attention, doubtful, kCacheHit);
  EXPECT_FALSE(feedback.FollowUp(rng, generate::Focus::kAttention));
}

TEST(Feedback, OtherSizesFollowACompilationOnlyWhereTheyAreCheap) {
  generate::Rng rng(1);
  targets::Feedback cached({});
  targets::Feedback recompiled({});
  int cheap = 0;
  int costly = 0;
  for (int i = 0; i < 100; ++i) {
    cheap += FollowUpsTaking(kCacheHit, cached, rng);
    costly += FollowUpsTaking(kCompilation, recompiled, rng);
  }
  EXPECT_EQ(cheap, 800);
  EXPECT_GT(costly, 0);
  EXPECT_LT(costly, 15);
}

TEST(Feedback, OtherSizesRunEveryPlanThatWasCompiled) {
  generate::Rng rng(1);
  targets::Feedback feedback({});
  judge::Outcome outcome = Passed(0, 3, /*compiled=*/true);
  outcome.plans.pop_back();
  feedback.Learn(CorpusCase("sdpa_odd_lengths"), outcome, kCompilation);
  const Case next =
      feedback.FollowUp(rng, generate::Focus::kAttention).value_or(Case());
  EXPECT_EQ(judge::ChoosePlans(outcome.offers, feedback.PlansFor(next), 0),
            (std::vector{0, 1}));
}

TEST(Feedback, TheLeastTriedOfSeveralDrawsReachesMorePairsOfHeadSizes) {
  generate::Rng rng(1);
  targets::Feedback feedback({});
  const auto draw = [&] {
    return generate::Generate(rng, generate::Focus::kAttention, false);
  };
  const auto count_sorts = [](const auto& next) {
    std::set<std::tuple<std::string, int64_t, int64_t>> sorts;
    for (int i = 0; i < 100; ++i) {
      const Case drawn = next();
      const Topology topology(drawn.graph);
      if (FindViolation(topology) || topology.nodes().front().in.size() < 3)
        continue;
      const Node& node = topology.nodes().front();
      sorts.emplace(node.op->name, (node.in[0]->dim[3] - 1) / 64,
                    (node.in[2]->dim[3] - 1) / 64);
    }
    return sorts.size();
  };
  const size_t plain = count_sorts(draw);
  EXPECT_GT(count_sorts([&] { return feedback.LeastTried(draw); }),
            plain * 5 / 4);
}

TEST(Feedback, OtherSizesOfAttentionChangeOnlyWhatIsNotCompiledIn) {
  generate::Rng rng(1);
  const Case origin = CorpusCase("sdpa_backward_bias");
  const Dims& first = origin.graph.tensors[1].dim;
  std::set<int64_t> keys;
  std::set<std::string> traits;
  for (int i = 0; i < 300; ++i) {
    const Graph graph =
        generate::AtOtherSizes(rng, origin).value_or(Case()).graph;
    ASSERT_TRUE(generate::IsFitToFuzz(graph));
    const Dims& dim = graph.tensors[1].dim;
    EXPECT_EQ(dim[3], first[3]);
    EXPECT_EQ(dim[2] % 128 == 0, first[2] % 128 == 0);
    EXPECT_TRUE(graph.ops[0].attributes.contains("bias"));
    keys.insert(dim[2]);
    for (const std::string& trait : TraitsOf(Topology(graph)))
      traits.insert(trait);
  }
  for (int64_t edge : {64, 127, 192}) EXPECT_TRUE(keys.contains(edge)) << edge;
  for (const char* trait : {"grouped heads", "softmax statistics with gaps"})
    EXPECT_TRUE(traits.contains(trait)) << trait;
}

TEST(Feedback, OtherSizesOfAProductKeepItsTraits) {
  generate::Rng rng(1);
  const Case origin = CorpusCase("matmul_relu_clip");
  for (int i = 0; i < 50; ++i) {
    const Graph graph =
        generate::AtOtherSizes(rng, origin).value_or(Case()).graph;
    EXPECT_EQ(NotableTraitsOf(Topology(graph)),
              NotableTraitsOf(Topology(origin.graph)));
  }
}

}  // namespace
}  // namespace tensorsift::feedback_test
