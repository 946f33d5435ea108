// Tests that the generators leave their short lists of usual values, and that
// they often draw the fusions that frameworks send.

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <gtest/gtest.h>

#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "engine/ops/attention.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/generator.h"
#include "fuzz/generate/variations.h"
#include "tests/unit/helpers.h"

namespace tensorsift::whole_range_test {
namespace {

using generate::Focus;

// Returns the valid graphs among `count` of the focus.
std::vector<Graph> ValidGraphs(Focus focus, int count) {
  generate::Rng rng(1);
  std::vector<Graph> graphs;
  for (int i = 0; i < count; ++i) {
    Graph graph = generate::Generate(rng, focus).graph;
    if (!FindViolation(graph)) graphs.push_back(std::move(graph));
  }
  return graphs;
}

// Counts the graphs whose first op meets the condition.
int64_t CountWith(const std::vector<Graph>& graphs,
                  absl::FunctionRef<bool(const Node&, const Topology&)> holds) {
  return std::ranges::count_if(graphs, [&](const Graph& graph) {
    const Topology topology(graph);
    return holds(*std::ranges::find(topology.nodes(), 0, &Node::index),
                 topology);
  });
}

// Returns the first op of this name that reads the tensor, or null.
const Node* Reader(const Topology& topology, const Tensor* tensor,
                   const std::string& name) {
  for (const Node& node : topology.nodes()) {
    if (node.op->name == name && std::ranges::count(node.in, tensor) > 0)
      return &node;
  }
  return nullptr;
}

bool IsQuantizedConvLayer(const Node& conv, const Topology& topology) {
  const Node* scaling = Reader(topology, conv.out[0], "mul");
  const std::vector<Op>& ops = topology.graph().ops;
  return conv.op->name == "conv_fprop" && conv.in[0]->type == DataType::kI8 &&
         conv.op->compute == DataType::kI32 && scaling != nullptr &&
         scaling->in[1]->dim[1] > 1 &&
         std::ranges::count(ops, "add", &Op::name) == 2 &&
         ops.back().name == "relu_fwd";
}

bool IsConvPlusItsInput(const Node& conv, const Topology& topology) {
  return conv.op->name == "conv_fprop" &&
         Reader(topology, conv.in[0], "add") != nullptr;
}

bool IsLongOuterProductOfI8(const Node& matmul, const Topology& topology) {
  const Dims& dim = matmul.in[0]->dim;
  return matmul.op->name == "matmul" && dim.back() == 1 &&
         dim.rbegin()[1] >= 512 &&
         std::ranges::any_of(topology.nodes(), [&](const Node& cast) {
           return cast.out[0] == matmul.in[0] &&
                  cast.in[0]->type == DataType::kI8;
         });
}

TEST(FrameworkFocus, DrawsEachKindOfLayerInOneCaseOfAHundred) {
  constexpr int kCount = 4000;
  const std::vector<Graph> graphs = ValidGraphs(Focus::kFramework, kCount);
  EXPECT_GT(CountWith(graphs, IsQuantizedConvLayer), kCount / 100);
  EXPECT_GT(CountWith(graphs, IsConvPlusItsInput), kCount / 100);
  EXPECT_GT(CountWith(graphs, IsLongOuterProductOfI8), kCount / 100);
  EXPECT_TRUE(std::ranges::all_of(graphs, generate::IsFitToFuzz));
}

TEST(WholeRange, AttentionHasLongSequencesManyHeadsAndAnyDropout) {
  const std::vector<Graph> graphs = ValidGraphs(Focus::kAttention, 2000);
  const auto count = [&](bool (*holds)(const Node&)) {
    return CountWith(graphs, [&](const Node& node, const Topology&) {
      return IsAttention(node) && std::ranges::max(node.in[kQ]->dim) < 65535 &&
             holds(node);
    });
  };
  EXPECT_GT(count([](const Node& n) {
              return KeyCount(n) > 1024 && KeyCount(n) < 65535;
            }),
            5);
  EXPECT_GT(count([](const Node& n) { return n.in[kQ]->dim[2] > 512; }), 5);
  EXPECT_GT(count([](const Node& n) { return n.in[kQ]->dim[1] > 32; }), 5);
  EXPECT_GT(count([](const Node& n) {
              return std::fmod(n.op->Get("dropout", 0.0), 0.0625) != 0;
            }),
            5);
  EXPECT_GT(count([](const Node& n) {
              return n.Has("dsink") && IsRagged(*n.in[kQ]) &&
                     !IsRagged(*n.in[kStats]);
            }),
            3);
}

TEST(WholeRange, ConvolutionsHaveWideFiltersAndLongSteps) {
  const std::vector<Graph> graphs = ValidGraphs(Focus::kConv, 2000);
  EXPECT_GT(CountWith(graphs,
                      [](const Node& conv, const Topology&) {
                        return conv.op->name != "conv_wgrad" &&
                               conv.in[1]->dim.back() > 16;
                      }),
            5);
  for (const char* name : {"stride", "dilation", "padding"}) {
    EXPECT_GT(CountWith(graphs,
                        [&](const Node& conv, const Topology&) {
                          return std::ranges::max(conv.op->Get(name, Dims{0})) >
                                 16;
                        }),
              5)
        << name;
  }
}

TEST(WholeRange, LargeAttentionHasTheFeaturesOfSmallAttention) {
  const std::vector<Graph> graphs = ValidGraphs(Focus::kLarge, 3000);
  for (const char* name :
       {"right_bound", "bias", "sink", "dropout", "k_table"}) {
    EXPECT_GT(CountWith(graphs,
                        [&](const Node& node, const Topology&) {
                          return IsAttention(node) && node.Has(name);
                        }),
              0)
        << name;
  }
}

TEST(WholeRange, EverySizeUpToTheLimitComesUp) {
  generate::Rng rng(1);
  std::set<int64_t> sizes;
  for (int i = 0; i < 20000; ++i) sizes.insert(generate::DrawAnySize(rng, 300));
  EXPECT_EQ(sizes.size(), 300U);
  EXPECT_EQ(*sizes.rbegin(), 300);
}

TEST(SharedOperand, ReplacesOnlyAnInputOfTheSameSizes) {
  generate::Rng rng(1);
  Graph square = OneOp({.name = "mul"}, {{2, 3}, {2, 3}}, {2, 3}).graph;
  generate::ShareOperand(rng, square);
  EXPECT_EQ(square.ops[0].in[0], square.ops[0].in[1]);
  EXPECT_FALSE(FindViolation(square));
  Graph scaled = OneOp({.name = "mul"}, {{2, 3}, {1, 3}}, {2, 3}).graph;
  generate::ShareOperand(rng, scaled);
  EXPECT_EQ(scaled.tensors.size(), 3U);
}

TEST(SharedOperand, LeavesWhatTheForwardPassSaved) {
  const Dims matrix = {1, 1, 4, 8};
  Graph backward =
      OneOp({.name = "sdpa_backward"},
            {matrix, matrix, matrix, matrix, matrix, {1, 1, 4, 1}}, matrix)
          .graph;
  for (const char* name : {"dk", "dv"}) {
    backward.tensors.push_back(backward.tensors.back());
    backward.tensors.back().name = name;
    backward.ops[0].out.emplace_back(name);
  }
  generate::Rng rng(1);
  for (int i = 0; i < 10; ++i) generate::ShareOperand(rng, backward);
  const std::vector<std::string>& in = backward.ops[0].in;
  EXPECT_EQ(std::ranges::count(in, in[kQ]), 3);
  EXPECT_EQ(in[kO], "x3");
}

}  // namespace
}  // namespace tensorsift::whole_range_test
