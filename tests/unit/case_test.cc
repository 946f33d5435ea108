// Tests the case format, the validator and the traits.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "oracle/indexing.h"
#include "oracle/random.h"
#include "tests/unit/helpers.h"

namespace tensorsift::case_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(CaseFormat, KeepsEveryField) {
  Case written = CorpusCase("add_column");
  written.note = "a \"quoted\"\nnote";
  written.graph.tensors[0].values = {0.1, -HUGE_VAL, -0.0, 1e300};
  written.graph.tensors[0].alignment = 4;
  written.data = {UINT64_MAX, Pattern::kSpecial};
  written.run = {"eng1_k2=3",
                 Placement::kInset,
                 Poison::kFinite,
                 {CorpusCase("conv_dilated")}};
  written.used = {"eng1_k2=3", "eng0"};

  const Case read = ParseCase(FormatCase(written)).value();
  EXPECT_EQ(read.used, written.used);
  EXPECT_EQ(read.note, written.note);
  EXPECT_EQ(read.graph.tensors[0].values, written.graph.tensors[0].values);
  EXPECT_EQ(read.graph.tensors[0].alignment, 4);
  EXPECT_EQ(read.data, written.data);
  EXPECT_EQ(read.run.plan, "eng1_k2=3");
  EXPECT_EQ(read.run.placement, Placement::kInset);
  EXPECT_EQ(read.run.poison, Poison::kFinite);
  EXPECT_EQ(read.run.before.at(0).graph.ops[0].Get("dilation", Dims()),
            Dims({2, 2}));
}

TEST(CaseFormat, ErrorsNameThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> bad = {
      {"{\n\"format\": 1,,", {"line 2"}},
      {R"({"format": 2, "shiny": 1})", {"format 1, not 2"}},
      {R"({"format": 1, "format": 1})", {"format", "twice"}},
      {R"({"format": 1, "ops": [], "tensors": [{"name": "a", "type": "f17", "dim": [1]}]})",
       {"tensors[0].type", "f17"}},
      {R"({"format": 1, "ops": [], "tensors": [{"name": "a", "type": "f16", "dim": [1.5]}]})",
       {"tensors[0].dim[0]"}},
      {R"({"format": 1, "tensors": [], "ops": [{"op": "neg", "in": [], "out": [], "scale": 1}]})",
       {"ops[0]", "scale"}},
      {R"({"format": 1, "tensors": [], "ops": [], "used": ["eng1", 2]})",
       {"used[1]"}},
      {std::string(1000, '['), {"nested"}}};
  for (const auto& [text, parts] : bad) {
    const absl::Status status = ParseCase(text).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    for (const std::string& part : parts)
      EXPECT_THAT(std::string(status.message()), HasSubstr(part));
  }
}

// An edit that makes a valid case of the corpus violate one constraint.
struct InvalidEdit {
  const char* base;  // The name of the corpus case.
  std::function<void(Graph&)> edit;
  Constraint rule;
  const char* names;  // Text that the violation's detail must contain.
};

TEST(Validator, NamesEachRuleAndItsTensorOrOp) {
  using G = Graph&;
  const std::vector<InvalidEdit> edits = {
      {"add_rank2", [](G g) { g.ops.clear(); }, Constraint::kEmptyGraph,
       "no ops"},
      {"add_rank2", [](G g) { g.tensors[1].name = "a"; },
       Constraint::kDuplicateName, "'a'"},
      {"add_rank2", [](G g) { g.ops[0].in[1] = "ghost"; },
       Constraint::kDanglingName, "'ghost'"},
      {"add_rank2", [](G g) { g.ops[0].in.pop_back(); }, Constraint::kArity,
       "op 0 (add)"},
      {"add_rank2", [](G g) { g.ops.push_back(Op(g.ops[0])); },
       Constraint::kTwoProducers, "'y'"},
      {"add_rank2", [](G g) { g.ops[0].in[0] = "y"; }, Constraint::kCycle,
       "op 0"},
      {"add_rank2", [](G g) { g.tensors[1].dim = g.tensors[1].stride = {4}; },
       Constraint::kRank, "'b'"},
      {"add_rank2", [](G g) { g.tensors[0].dim[0] = 0; },
       Constraint::kDimension, "'a'"},
      {"add_rank2", [](G g) { g.tensors[0].dim[0] = -3; },
       Constraint::kDimension, "'a'"},
      {"add_rank2", [](G g) { g.tensors[0].stride[0] = -4; },
       Constraint::kStride, "'a'"},
      {"add_rank2", [](G g) { g.tensors[0].stride[0] = INT64_MAX; },
       Constraint::kOverflow, "'a'"},
      {"add_rank2", [](G g) { g.tensors[0].alignment = 24; },
       Constraint::kAlignment, "'a'"},
      {"add_rank2", [](G g) { g.tensors[2].stride[0] = 3; },
       Constraint::kOverlap, "'y'"},
      {"add_rank2", [](G g) { g.tensors[0].by_value = true; },
       Constraint::kByValue, "'a'"},
      {"add_rank2", [](G g) { g.tensors[0].values = {1}; }, Constraint::kValues,
       "'a'"},
      {"add_rank2", [](G g) { g.tensors[1].dim[1] = 2; },
       Constraint::kBroadcast, "'b'"},
      {"add_rank2", [](G g) { g.tensors[2].dim[0] = 2; }, Constraint::kShape,
       "'y'"},
      {"add_rank2", [](G g) { g.ops[0].compute = DataType::kBool; },
       Constraint::kType, "op 0 (add)"},
      {"conv_dilated", [](G g) { g.ops[0].attributes["stride"] = Dims{0, 1}; },
       Constraint::kAttribute, "stride"},
      {"sdpa_odd_lengths", [](G g) { g.tensors[0].type = DataType::kI8; },
       Constraint::kType, "'q'"},
      {"mma_m16n8k16",
       [](G g) { g.ops[0].attributes["shape"] = Dims{16, 8, 7}; },
       Constraint::kMmaShape, "op 0 (mma)"},
      {"sdpa_odd_lengths", [](G g) { g.tensors[0].ragged_offset = "k"; },
       Constraint::kIndex, "'q'"},
      {"add_rank2", [](G g) { g.tensors[2].overwrites = "a"; },
       Constraint::kApi, "'y'"},
      {"add_rank2",
       [](G g) {
         g.api = Api::kLegacy;
         g.tensors[2].overwrites = "y";
       },
       Constraint::kInPlace, "'y'"}};
  std::set<Constraint> covered;
  for (const InvalidEdit& invalid : edits) {
    Graph graph = CorpusCase(invalid.base).graph;
    ASSERT_FALSE(FindViolation(graph));
    invalid.edit(graph);
    const MaybeViolation violation = FindViolation(graph);
    ASSERT_TRUE(violation) << Name(invalid.rule);
    EXPECT_EQ(Name(violation->rule), Name(invalid.rule));
    EXPECT_THAT(violation->detail, HasSubstr(invalid.names));
    covered.insert(invalid.rule);
  }
  EXPECT_EQ(covered.size(), kEnumNames<Constraint>.size());
}

TEST(Validator, FindsOverlapExactlyWhenTwoElementsShareAnAddress) {
  oracle::SplitMix random(1);
  int overlapping = 0;
  for (int i = 0; i < 3000; ++i) {
    Tensor tensor;
    for (int axis = 0; axis < 3; ++axis) {
      tensor.dim.push_back(1 + random.Below(4));
      tensor.stride.push_back(random.Below(14));
    }
    const std::vector<int64_t> offsets =
        oracle::Offsets(tensor.dim, tensor.stride);
    const bool shared =
        std::set(offsets.begin(), offsets.end()).size() < offsets.size();
    overlapping += shared ? 1 : 0;
    EXPECT_EQ(FindOverlap(tensor).kind == Overlap::Kind::kFound, shared)
        << ToString(tensor.dim) << ToString(tensor.stride);
  }
  EXPECT_GT(overlapping, 500);
  EXPECT_LT(overlapping, 2500);
}

TEST(Traits, TellTheCorpusCausesApart) {
  const auto notable = [](const Case& test_case) {
    return NotableTraitsOf(Topology(test_case.graph));
  };
  EXPECT_THAT(notable(CorpusCase("add_bias")),
              ElementsAre("rank 3", "broadcast"));
  EXPECT_THAT(notable(CorpusCase("add_rank2")), ElementsAre("rank 2"));
  EXPECT_THAT(notable(CorpusCase("conv_padded_output")),
              ElementsAre("output has gaps"));
  EXPECT_THAT(notable(CorpusCase("sdpa_negative_scale")),
              ElementsAre("negative scale"));
  EXPECT_THAT(notable(CorpusCase("reduce_transposed")),
              Contains("input is column-major"));
  EXPECT_THAT(notable(CorpusCase("chain_60")), Contains("over 50 ops"));
  EXPECT_THAT(notable(CorpusCase("chain_50")),
              testing::Not(Contains("over 50 ops")));

  // Every tensor is channels-last, except for the filter's stride along its
  // width, an axis of size 1.
  Case conv = OneOp({.name = "conv_fprop"}, {{1, 15, 3, 8}, {32, 15, 2, 1}},
                    {1, 32, 2, 8});
  for (Tensor& tensor : conv.graph.tensors)
    tensor.stride = PackedStrides(tensor.dim, ChannelsLast(4));
  conv.graph.tensors[1].stride[3] = 1;
  EXPECT_THAT(notable(conv),
              ElementsAre("filter has an odd stride on a size-1 axis"));
}

TEST(Traits, StatisticsThatAreNotF32AreAnotherBugThanLowScores) {
  Graph graph = CorpusCase("sdpa_backward_low_logits").graph;
  for (Tensor& tensor : graph.tensors) tensor.type = DataType::kF16;
  EXPECT_THAT(NotableTraitsOf(Topology(graph)), Contains("mixed types"));
  EXPECT_EQ(IsDocumented(Topology(graph)), Documented::kNo);
}

TEST(Traits, TwoGraphsInOneAreNotDocumented) {
  Graph graph = CorpusCase("add_same_shape").graph;
  for (Tensor tensor : std::vector(graph.tensors)) {
    tensor.name += "2";
    graph.tensors.push_back(tensor);
  }
  graph.ops.push_back({.name = "add", .in = {"a2", "b2"}, .out = {"y2"}});
  EXPECT_THAT(TraitsOf(Topology(graph)), Contains("disconnected parts"));
  EXPECT_EQ(IsDocumented(Topology(graph)), Documented::kNo);
}

TEST(Traits, ANormOfOneRowHasWeightsOfOneTypeToo) {
  Graph graph = CorpusCase("rmsnorm_f16_statistics").graph;
  graph.tensors.back() = graph.tensors[1];
  graph.tensors.back().name = "bias";
  graph.ops[0].attributes = {{"bias", std::string("bias")}};
  for (const int row : {0, 3}) {
    graph.tensors[row].dim = graph.tensors[1].dim;
    graph.tensors[row].stride = graph.tensors[1].stride;
  }
  EXPECT_EQ(IsDocumented(Topology(graph)), Documented::kYes);
  graph.tensors.back().type = DataType::kF16;
  EXPECT_EQ(IsDocumented(Topology(graph)), Documented::kUnknown);
}

TEST(Validator, DoesNotAskCudnnToRefuseAnAlignmentThatHasAMeaning) {
  Graph graph = CorpusCase("conv_packed").graph;
  graph.tensors[0].alignment = 24;
  EXPECT_FALSE(FindViolation(graph)->visible_to_library);
  graph.tensors[0].alignment = 0;
  EXPECT_TRUE(FindViolation(graph)->visible_to_library);
}

TEST(Validator, DoesNotAskCudnnToRefuseWhatTheFrontendWouldInfer) {
  Graph graph = CorpusCase("matmul_f16").graph;
  Tensor& product = graph.tensors.back();
  product.stride.pop_back();
  EXPECT_TRUE(FindViolation(graph)->visible_to_library);
  product.stride.clear();
  EXPECT_FALSE(FindViolation(graph)->visible_to_library);
  product.dim.clear();
  EXPECT_FALSE(FindViolation(graph)->visible_to_library);
}

TEST(Traits, FollowTheGuideOnWhatIsDocumented) {
  const auto documented = [](const char* name) {
    const Case test_case = CorpusCase(name);
    return IsDocumented(Topology(test_case.graph));
  };
  for (const char* name : {"add_bias", "add_per_batch", "add_rank2",
                           "reduce_transposed", "sdpa_f32"})
    EXPECT_EQ(documented(name), Documented::kNo) << name;
  for (const char* name : {"add_column", "conv_packed", "sdpa_negative_scale"})
    EXPECT_EQ(documented(name), Documented::kYes) << name;
}

}  // namespace
}  // namespace tensorsift::case_test
