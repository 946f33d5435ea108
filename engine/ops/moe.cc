// The grouped matmul of a mixture of experts: the tokens [1, T, K] are split
// into consecutive runs, and each run is multiplied by one expert of the
// weights [E, K, N]. The backward pass takes doutput [1, T, N] and the tokens,
// and gives dweight.

#include "engine/ops/moe.h"

#include <algorithm>
#include <set>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

constexpr Source kMoePage = {
    "MoE Grouped Matmul",
    "https://docs.nvidia.com/cudnn/operations/MoeGroupedMatmul.md"};

int64_t RowCount(const Node& node) {
  const Tensor* index = node.Attached("token_index");
  return (index != nullptr ? index : node.in[0])->dim[1];
}

MaybeViolation CheckTokenOffsets(const Node& node, int64_t runs) {
  const Tensor& first_tokens = *node.in[2];
  TS_ENFORCE(AsInvisible(CheckShapeIs(node, first_tokens, {runs, 1, 1})));
  TS_ENFORCE(CheckIndices(node, first_tokens, RowCount(node)));
  if (!first_tokens.values.empty() &&
      (first_tokens.values[0] != 0 ||
       !std::ranges::is_sorted(first_tokens.values)))
    return ViolatesInvisibly(Constraint::kIndex, node.Label(), " needs '",
                             first_tokens.name,
                             "' to start at 0 and never fall");
  return std::nullopt;
}

MaybeViolation CheckBackward(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 3));
  for (const Tensor* rows : {node.in[0], node.in[1]})
    TS_ENFORCE(CheckShapeIs(node, *rows, {1, RowCount(node), rows->dim[2]}));
  TS_ENFORCE(CheckTokenOffsets(node, node.in[2]->dim[0]));
  return CheckAccumulator(node);
}

std::vector<Dims> InferBackward(const Node& node) {
  // The list of offsets may have one extra entry, for the end of the last run.
  const int64_t entries = node.in[2]->dim[0];
  return {{node.out[0]->dim[0] + 1 == entries ? entries - 1 : entries,
           node.in[1]->dim[2], node.in[0]->dim[2]}};
}

// Checks a scatter, which writes row r of the product to row token_index[r] *
// top_k + token_ks[r] of the result.
MaybeViolation CheckScatter(const Node& node) {
  const Tensor& index = *node.Attached("token_index");
  const Tensor& ks = *node.Attached("token_ks");
  const int64_t rows = node.in[0]->dim[1];
  const auto top_k = node.op->Get<int64_t>("top_k", 0);
  if (top_k < 1 || top_k > INT32_MAX || rows % top_k != 0)
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has top_k ", top_k,
                             ", which does not divide its ", rows, " rows");
  for (const Tensor* list : {&index, &ks})
    TS_ENFORCE(CheckShapeIs(node, *list, {1, rows, 1}));
  TS_ENFORCE(CheckIndices(node, index, rows / top_k - 1));
  TS_ENFORCE(CheckIndices(node, ks, top_k - 1));
  std::set<std::pair<double, double>> places;
  for (size_t i = 0; i < std::min(index.values.size(), ks.values.size()); ++i)
    places.emplace(index.values[i], ks.values[i]);
  if (&index == &ks ||
      places.size() != std::max(index.values.size(), ks.values.size()))
    return ViolatesInvisibly(Constraint::kIndex, node.Label(), " needs '",
                             index.name, "' and '", ks.name,
                             "' to give each row a place of its own");
  return std::nullopt;
}

MaybeViolation CheckMoe(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 3));
  const Tensor& tokens = *node.in[0];
  const Dims& weights = node.in[1]->dim;
  TS_ENFORCE(CheckShapeIs(node, tokens, {1, tokens.dim[1], weights[1]}));
  // Runs are assigned to the experts cyclically, so the number of runs is a
  // multiple of the number of experts.
  const int64_t runs =
      std::max<int64_t>(node.in[2]->dim[0] / weights[0], 1) * weights[0];
  TS_ENFORCE(CheckTokenOffsets(
      node, node.in[2]->dim[0] == runs + 1 ? runs + 1 : runs));
  if (const Tensor* index = node.Attached("token_index")) {
    TS_ENFORCE(CheckShapeIs(node, *index, {1, index->dim[1], 1}));
    TS_ENFORCE(CheckIndices(node, *index, tokens.dim[1] - 1));
  }
  if (node.Has("token_ks")) TS_ENFORCE(CheckScatter(node));
  return CheckAccumulator(node);
}

std::vector<Dims> InferMoeShape(const Node& node) {
  return {{1, RowCount(node), node.in[1]->dim[2]}};
}

int64_t MoeTerms(const Node& node) { return node.in[0]->dim[2]; }

void AssessMoeSupport(const Node& node, const Topology& topology,
                      Support& support) {
  const bool backward = node.op->name.ends_with("_bwd");
  const DataType type = node.in[0]->type;
  const Tensor& weights = backward ? *node.out[0] : *node.in[1];
  support.Cite(kMoePage);
  support.Require(support.IsAtLeast(9, backward ? 22 : 15),
                  "the op needs cuDNN 9.15, and its backward pass 9.22");
  support.Expect(support.IsAtLeast(9, 18),
                 "the support matrix starts at cuDNN 9.18");
  support.Require(node.op->compute == DataType::kF32 &&
                      (Is16BitFloat(type) ||
                       (!backward && (IsFp8(type) || type == DataType::kI8 ||
                                      type == DataType::kF32))),
                  "the types are f16 and bf16, going forward also i8, FP8 and "
                  "f32, with sums in f32");
  support.Expect(node.in[1]->type == type && node.out[0]->type == type,
                 "all three matrices have one type");
  support.Expect(topology.nodes().size() == 1,
                 "fusions are named only by example");
  support.Require(
      node.in[2]->dim[0] % weights.dim[0] == 0 || support.IsAtLeast(9, 28),
      "a list with the last run's end needs cuDNN 9.28");
  for (const Tensor* tensor : TensorsOf(node)) {
    const bool is_list =
        tensor != node.in[0] && tensor != node.in[1] && tensor != node.out[0];
    support.Require(!is_list || tensor->type == DataType::kI32,
                    "offsets and indices are i32");
    support.Expect(
        LayoutSupport(*tensor,
                      tensor == &weights ? ColumnMajor(3) : RowMajor(3)) ==
            Documented::kYes,
        "the examples have packed, row-major tokens and column-major weights");
  }
}

void FinishMoeImport(const ImportedOp& imported) {
  // top_k is used only by a scatter, which has token_ks.
  if (!imported.op.attributes.contains("token_ks"))
    imported.op.attributes.erase("top_k");
  imported.assumed.insert("the tokens are routed to the experts at random");
}

using N = const Node&;
// clang-format off
constexpr auto kMoeTraits = std::to_array<OpTrait>({
  {80, "strided_list", "strided list", false, [](N n) { return HasStridedList({n.in[2], n.Attached("token_index"), n.Attached("token_ks")}); }},
  {81, "gather", "gathered tokens", true, [](N n) { return n.Has("token_index") && !n.Has("token_ks"); }},
  {kNewTrait, "scatter", "scattered tokens", true, [](N n) { return n.Has("token_ks"); }},
  {kNewTrait, "run_ends", "list with the last run's end", false, OffsetsIncludeEnd},
});

std::vector<OpSpec> MoeSpecs() {
  return {{"moe_grouped_matmul", Family::kMoe, 3, 1,
    {Optional("token_index", AttributeSpec::Kind::kTensor,
       {"set_mode(fe::MoeGroupedMatmulMode_t::GATHER)", "mode=cudnn.moe_grouped_matmul_mode.GATHER", "TokenIndex", "tokenIndex"}),
     Needing(Optional("token_ks", AttributeSpec::Kind::kTensor,
       {"set_mode(fe::MoeGroupedMatmulMode_t::SCATTER)", "mode=cudnn.moe_grouped_matmul_mode.SCATTER", "TokenKs", "tokenKs"}), {"token_index", "top_k"}),
     Needing(Optional("top_k", AttributeSpec::Kind::kInteger, {"set_top_k({top_k})", "top_k={top_k}", "top_k", "topK"}), {"token_ks"})},
    CheckMoe, InferMoeShape, MoeTerms,
    {.attributes_class = "Moe_grouped_matmul",
     .cpp = "moe_grouped_matmul({inputs}, {token_index}, {token_ks})",
     .python = "moe_grouped_matmul({inputs}, {token_index}, {token_ks})",
     .setters = {{"set_top_k(1)", "top_k=1", "top_k"}},
     .frontend_log = {"MOE_GROUPED_MATMUL", "Token Weight FirstTokenOffset Output", "", "mode=GATHER mode=SCATTER"},
     .backend_log = {"MOE_GROUPED_MATMUL", "token weight firstTokenOffset output", "",
                     "mode=MOE_GROUPED_MATMUL_MODE_NONE mode=MOE_GROUPED_MATMUL_MODE_GATHER mode=MOE_GROUPED_MATMUL_MODE_SCATTER"},
     .finish_import = FinishMoeImport}},
    {"moe_grouped_matmul_bwd", Family::kMoe, 3, 1, {}, CheckBackward, InferBackward, RowCount,
     {.attributes_class = "Moe_grouped_matmul_bwd", .cpp = "moe_grouped_matmul_bwd({inputs})", .python = "moe_grouped_matmul_bwd({inputs})",
      .frontend_log = {"MOE_GROUPED_MATMUL_BWD", "DOutput Token FirstTokenOffset DWeight"}, .finish_import = FinishMoeImport}}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kMoe>() {
  return {.ops = MoeSpecs(),
          .traits = {kMoeTraits.begin(), kMoeTraits.end()},
          .common_traits = {"op:moe_grouped_matmul"},
          .precedence = 8,
          .operands = Operands::kMatrices,
          .usual_rank = 3,
          .layouts = {"row_major", "column_major"},
          .sums_products = true,
          .has_indices = true,
          .has_fixed_rank = true,
          .may_need_fusion = true,
          .mixes_types = FirstTwoTypesDiffer,
          .may_leave_unwritten =
              [](const Node& node) { return !node.in[2]->values.empty(); },
          .assess_support = AssessMoeSupport};
}

}  // namespace tensorsift
