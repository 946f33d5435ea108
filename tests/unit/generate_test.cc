// Tests what the generators reach and what a seed gives, the mutators and
// crossover, and how Steering divides a campaign's time.

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/system/scratch_folder.h"
#include "fuzz/targets/self_check.h"
#include "fuzz/targets/steering.h"
#include "oracle/random.h"
#include "tests/unit/helpers.h"

namespace tensorsift::generate_test {
namespace {

using ::testing::IsSupersetOf;

// Generates `count` cases of the focus. Returns labels for them: whether each
// is valid, and its traits or its violated constraint.
std::multiset<std::string> LabelsOfCases(generate::Focus focus, int count) {
  generate::Rng rng(1);
  std::multiset<std::string> seen;
  for (int i = 0; i < count; ++i) {
    const Graph graph = generate::Generate(rng, focus).graph;
    const Topology topology(graph);
    if (const MaybeViolation violation = FindViolation(topology)) {
      seen.insert({"invalid", absl::StrCat("rule ", Name(violation->rule))});
      continue;
    }
    seen.insert(
        {"valid", absl::StrCat("documented ", Name(IsDocumented(topology)))});
    if (graph.ops.size() > 500) seen.insert("over 500 ops");
    for (const std::string& trait : TraitsOf(topology)) seen.insert(trait);
  }
  return seen;
}

std::set<std::string> Distinct(const std::multiset<std::string>& labels) {
  return {labels.begin(), labels.end()};
}

TEST(Generators, BroadcastReachesEveryModeRankAndLayout) {
  std::vector<std::string> wanted = {"input has gaps",
                                     "input overlaps",
                                     "input is permuted",
                                     "output has gaps",
                                     "output is permuted",
                                     "input has an odd stride on a size-1 axis",
                                     "broadcast of the first operand",
                                     "by value"};
  for (int rank = 1; rank <= kMaxRank; ++rank)
    wanted.push_back(absl::StrCat("rank ", rank));
  ASSERT_EQ(PointwiseSpecs().size(), 50U);
  for (const OpSpec& spec : PointwiseSpecs())
    wanted.push_back("op " + spec.name);
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kBroadcast, 2000)),
              IsSupersetOf(wanted));
}

TEST(Generators, EachFocusReachesItsEdges) {
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kChain, 100)),
              IsSupersetOf({"over 500 ops", "several outputs"}));
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kMma, 200)),
              IsSupersetOf({"rule mma_shape", "sparse", "valid"}));
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kAttention, 300)),
              IsSupersetOf({"negative scale", "zero scale", "causal", "bias",
                            "grouped heads", "one query"}));
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kConv, 500)),
              IsSupersetOf({"rank 3", "rank 5", "groups", "dilation",
                            "output has gaps", "filter is permuted"}));
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kReduction, 500)),
              IsSupersetOf({"mode mul_no_zeros", "mode norm2",
                            "input is column-major", "deterministic"}));
  std::vector<std::string> types(kEnumNames<DataType>.begin(),
                                 kEnumNames<DataType>.end());
  types.insert(types.end(), {"mixed types", "rule type"});
  EXPECT_THAT(Distinct(LabelsOfCases(generate::Focus::kDtype, 500)),
              IsSupersetOf(types));
}

TEST(Generators, AboutHalfOfTheValidGraphsAreDocumented) {
  size_t valid = 0;
  size_t documented = 0;
  for (generate::Focus focus : generate::DefaultFocuses()) {
    const std::multiset<std::string> labels = LabelsOfCases(focus, 150);
    EXPECT_GT(labels.count("invalid"), 0U) << Name(focus);
    valid += labels.count("valid");
    documented += labels.count("documented yes");
  }
  EXPECT_NEAR(static_cast<double>(documented) / static_cast<double>(valid), 0.5,
              0.12);
}

// Returns the text of the first cases that a seed gives, and of their mutants.
std::string CasesOfSeed(uint64_t seed, generate::Focus focus, int count) {
  generate::Rng rng(seed);
  std::string text;
  for (int i = 0; i < count; ++i) {
    const Case drawn = generate::Generate(rng, focus);
    absl::StrAppend(
        &text, FormatCase(drawn),
        FormatCase(generate::Mutate(rng, drawn, focus).value_or(Case())));
  }
  return text;
}

// Users reproduce cases from a seed, so a seed's cases must not change by
// accident. If you changed a generator, a mutator or the case format on
// purpose, copy the digests that this test prints into the table, and say in
// CHANGELOG.md that the seeds of those focuses give other cases.
TEST(Generators, ASeedGivesThePinnedCases) {
  const std::map<absl::string_view, uint64_t> pinned = {
      {"broadcast", 0x3ba2a1a123b5ec2c},   {"chain", 0x08cc9c7240795c5b},
      {"dtype", 0x6250ede37f37b46e},       {"mma", 0x862f14631afdd719},
      {"matmul", 0xdef843daf69897ad},      {"conv", 0x7df91e4cb628414d},
      {"reduction", 0xdfd3ee9237c86656},   {"attention", 0xcfc17a3b90985536},
      {"fusion", 0x3beb99829422743a},      {"norm", 0xdd20f467da534948},
      {"resample", 0xee719e3ef2cd8ccc},    {"movement", 0x265aba26d410925e},
      {"precision", 0x264f0556baf5406a},   {"block_scale", 0xf25d424bd7775fe5},
      {"moe", 0x8bfddbf41813c379},         {"usage", 0x32e48b91c95a0ddf},
      {"lifecycle", 0x5c5e74717d25239c},   {"extent", 0x3c0c3ff1927df9b0},
      {"fp8_keyless", 0x643c89059fe3c969}, {"large", 0x8b2636f8441a5532},
      {"legacy", 0xfdcc28eeb41f89a9},      {"framework", 0x208f62428470460e}};
  for (generate::Focus focus : AllValues<generate::Focus>()) {
    const uint64_t digest = oracle::StableHash(CasesOfSeed(1, focus, 25) +
                                               CasesOfSeed(7, focus, 25));
    EXPECT_EQ(digest, pinned.at(Name(focus)))
        << Name(focus) << " has the digest 0x" << std::hex << digest;
  }
}

TEST(Generators, DifferentSeedsGiveDifferentCases) {
  constexpr size_t kSeeds = 10;
  for (generate::Focus focus : AllValues<generate::Focus>()) {
    std::set<std::string> texts;
    for (uint64_t seed = 0; seed < kSeeds; ++seed)
      texts.insert(CasesOfSeed(seed, focus, 1));
    EXPECT_EQ(texts.size(), kSeeds) << Name(focus);
  }
}

TEST(Mutators, ChildrenDifferAndOurOwnCodeTakesThem) {
  generate::Rng rng(2);
  for (generate::Focus focus : AllValues<generate::Focus>()) {
    int children = 0;
    for (int i = 0; i < 40; ++i) {
      const Case parent = generate::Generate(rng, focus);
      EXPECT_EQ(targets::CheckOwnCode(FormatCase(parent)), absl::OkStatus())
          << FormatCase(parent);
      if (const std::optional<Case> child = generate::CrossOver(
              rng, parent, generate::Generate(rng, generate::Focus::kBroadcast),
              focus)) {
        EXPECT_FALSE(FindViolation(child->graph));
      }
      const std::optional<Case> child = generate::Mutate(rng, parent, focus);
      if (!child) continue;
      ++children;
      EXPECT_NE(FormatCase({.graph = child->graph}),
                FormatCase({.graph = parent.graph}));
      EXPECT_EQ(targets::CheckOwnCode(FormatCase(*child)), absl::OkStatus())
          << FormatCase(*child);
    }
    EXPECT_GT(children, 5) << Name(focus);
  }
}

TEST(Mutators, ACaseThatAsksForMlirWithoutAnMmaHasNoMutant) {
  generate::Rng rng(3);
  Case sum = CorpusCase("add_column");
  sum.library = Library::kMlir;
  EXPECT_FALSE(generate::Mutate(rng, sum, generate::Focus::kBroadcast));
}

TEST(Mutators, OnlyHopelessCrossoversAreSkipped) {
  generate::Rng rng(3);
  int children = 0;
  int skipped = 0;
  for (generate::Focus origin : generate::DefaultFocuses()) {
    for (int i = 0; i < 8; ++i) {
      const Case first = generate::Generate(rng, origin);
      const Case second = generate::Generate(rng, generate::Focus::kFusion);
      for (generate::Focus focus : generate::DefaultFocuses()) {
        const bool crossed =
            generate::CrossOver(rng, first, second, focus).has_value();
        const bool may = generate::MayCrossInto(first.graph, focus);
        EXPECT_TRUE(may || !crossed) << Name(focus) << FormatCase(first);
        children += crossed ? 1 : 0;
        skipped += may ? 0 : 1;
      }
    }
  }
  EXPECT_GT(children, 100);
  EXPECT_GT(skipped, 1000);
}

TEST(Steering, LeavesACategoryThatEndedTheLastProcess) {
  const sys::ScratchFolder scratch;
  const std::vector<generate::Focus> focuses = {generate::Focus::kChain,
                                                generate::Focus::kConv};
  targets::Steering dying(focuses, scratch.path() / "ledger");
  ASSERT_EQ(dying.Next().focus, generate::Focus::kChain);
  ASSERT_TRUE(dying.Next().documented);
  dying.BeginCase();
  EXPECT_FALSE(
      targets::Steering(focuses, scratch.path() / "ledger").Next().documented);
}

// Returns the share of the time that chains get when they reach `each_second`
// new plans a second, beside convolutions that reach one. Two jobs take turns.
double ShareOfChainsReaching(int each_second) {
  const sys::ScratchFolder scratch;
  const std::vector<generate::Focus> focuses = {generate::Focus::kChain,
                                                generate::Focus::kConv};
  std::array jobs = {targets::Steering(focuses, scratch.path() / "ledger"),
                     targets::Steering(focuses, scratch.path() / "ledger")};
  constexpr int kSeconds = 2000;
  int chains = 0;
  for (int second = 0; second < kSeconds; ++second) {
    targets::Steering& job = jobs[second % 2];
    const bool chain = job.Next().focus == generate::Focus::kChain;
    job.BeginCase();
    job.EndCase(absl::Seconds(1), chain ? each_second : 1);
    chains += chain ? 1 : 0;
  }
  return static_cast<double>(chains) / kSeconds;
}

TEST(Steering, AJobStaysWithItsFocusAndSeedsAreChargedToNone) {
  targets::Steering job({generate::Focus::kChain, generate::Focus::kConv}, {});
  job.BeginCase();
  job.EndCase(absl::Hours(1));
  generate::Focus last = job.Next().focus;
  EXPECT_EQ(last, generate::Focus::kChain);
  int turns = 0;
  for (int second = 0; second < 1000; ++second) {
    job.BeginCase();
    job.EndCase(absl::Seconds(1));
    const generate::Focus next = job.Next().focus;
    turns += std::exchange(last, next) != next ? 1 : 0;
  }
  EXPECT_GT(turns, 10);
  EXPECT_LT(turns, 50);
}

// Returns the share of one job's time that a focus gets beside convolutions,
// given how many new plans each of the two reaches in a second.
double ShareBesideConv(generate::Focus focus, int its_plans, int conv_plans,
                       int seconds) {
  targets::Steering job({generate::Focus::kConv, focus}, {});
  int turns = 0;
  for (int second = 0; second < seconds; ++second) {
    const bool its_turn = job.Next().focus == focus;
    job.BeginCase();
    job.EndCase(absl::Seconds(1), its_turn ? its_plans : conv_plans);
    turns += its_turn ? 1 : 0;
  }
  return static_cast<double>(turns) / seconds;
}

TEST(Steering, AttentionKeepsItsShareWhateverTheOthersReach) {
  EXPECT_NEAR(ShareBesideConv(generate::Focus::kAttention, 0, 50, 5000),
              ShareBesideConv(generate::Focus::kAttention, 0, 0, 5000), 0.02);
}

TEST(Steering, LargeGraphsGetNoMoreTimeForWhatTheyReach) {
  const double large = ShareBesideConv(generate::Focus::kLarge, 1000, 1, 2000);
  EXPECT_NEAR(large / (1 - large),
              generate::TimeShareOf(generate::Focus::kLarge) /
                  generate::TimeShareOf(generate::Focus::kConv),
              0.05);
}

TEST(Steering, WhatReachesMoreGetsMoreTimeAndNothingStarves) {
  const double even = ShareOfChainsReaching(1);
  EXPECT_GT(ShareOfChainsReaching(3), 1.4 * even);
  EXPECT_LT(ShareOfChainsReaching(1000), targets::kLargestTimeBonus * even);
  EXPECT_GT(ShareOfChainsReaching(0), even / targets::kLargestTimeBonus);
}

}  // namespace
}  // namespace tensorsift::generate_test
