// Tests which pairs of features are said not to exist, and how a campaign's
// page shows them.

#include "fuzz/store/impossible.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/family.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"
#include "fuzz/judge/pair_features.h"
#include "fuzz/report/pictures.h"

namespace tensorsift::impossible_test {
namespace {

using ::testing::IsEmpty;

bool IsImpossible(const std::string& family, const std::string& first,
                  const std::string& second) {
  return !store::ImpossiblePairs(family, {first, second}).empty();
}

TEST(ImpossiblePairs, FollowFromTheOpsAndFromTheValidator) {
  EXPECT_TRUE(IsImpossible("conv", "rank 3", "rank 5"));
  EXPECT_TRUE(IsImpossible("conv", "op conv_dgrad", "op conv_wgrad"));
  EXPECT_TRUE(IsImpossible("conv", "legacy call", "launch twice"));
  EXPECT_TRUE(IsImpossible("attention", "op sdpa_backward", "paged"));
  EXPECT_TRUE(IsImpossible("attention", "paged", "sink gradient"));
  EXPECT_TRUE(IsImpossible("attention", "causal", "right bound"));
  EXPECT_TRUE(IsImpossible("attention", "fused", "ragged"));
  EXPECT_TRUE(IsImpossible("rnn", "mode gru", "mode lstm"));
}

TEST(ImpossiblePairs, LeaveOutWhatCudnnMerelyRefuses) {
  EXPECT_FALSE(IsImpossible("attention", "alibi", "bottom-right diagonal"));
  EXPECT_FALSE(IsImpossible("attention", "op sdpa_fp8", "bias"));
  EXPECT_FALSE(IsImpossible("conv", "op conv_dgrad", "i8"));
  EXPECT_FALSE(IsImpossible("norm", "op batchnorm", "op batchnorm_backward"));
  EXPECT_FALSE(IsImpossible("a family of another release", "rank 3", "rank 5"));
}

// Whether the graph is valid, and has at most one op that is not pointwise or
// is a legacy call.
bool IsInScope(const Graph& graph) {
  return !FindViolation(graph) &&
         (graph.api == Api::kLegacy ||
          std::ranges::count_if(graph.ops, IsElementwise) + 1 >=
              std::ssize(graph.ops));
}

TEST(ImpossiblePairs, NoGeneratedGraphOrMutantHasOne) {
  generate::Rng rng(1);
  std::map<std::string, std::set<std::string>> features;
  std::map<std::string, std::set<store::FeaturePair>> drawn;
  for (generate::Focus focus : generate::CampaignFocuses()) {
    for (int i = 0; i < 100 * generate::TimeShareOf(focus); ++i) {
      Case test_case = generate::Generate(rng, focus);
      if (i % 2 == 1)
        test_case = generate::Mutate(rng, test_case, focus).value_or(test_case);
      if (!IsInScope(test_case.graph)) continue;
      const Topology topology(test_case.graph);
      const std::string family(Name(judge::MainFamilyOf(topology)));
      const std::vector<std::string> own = judge::PairFeaturesOf(topology);
      features[family].insert(own.begin(), own.end());
      for (size_t second = 0; second < own.size(); ++second) {
        for (size_t first = 0; first < second; ++first)
          drawn[family].emplace(own[first], own[second]);
      }
    }
  }
  size_t impossible = 0;
  for (const auto& [family, names] : features) {
    std::set<store::FeaturePair> pairs = store::ImpossiblePairs(family, names);
    impossible += pairs.size();
    std::erase_if(pairs, [&](const store::FeaturePair& pair) {
      return !drawn[family].contains(pair);
    });
    EXPECT_THAT(pairs, IsEmpty()) << family;
  }
  EXPECT_GT(impossible, 300U);
}

TEST(ImpossiblePairs, ThePageListsOnlyTheOthersAsNeverGenerated) {
  store::PairCounts pairs;
  pairs["dilation"]["rank 3"] = {1, 1, 1};
  pairs["groups"]["rank 5"] = {1, 1, 1};
  pairs["dilation"]["groups"] = {1, 0, 0};
  const nlohmann::json picture = report::DrawPairs("conv", pairs);
  std::map<std::string, int> key;
  for (const nlohmann::json& entry : picture["key"])
    key[entry["reach"]] = entry["count"];
  EXPECT_EQ(key["executed"], 2);
  EXPECT_EQ(key["never given a plan"], 1);
  EXPECT_EQ(key["never generated"], 2);
  EXPECT_EQ(key["cannot exist"], 1);
  EXPECT_EQ(picture["undrawn"], nlohmann::json::parse(R"([
      {"feature": "rank 3", "others": "groups"},
      {"feature": "rank 5", "others": "dilation"}])"));
}

}  // namespace
}  // namespace tensorsift::impossible_test
