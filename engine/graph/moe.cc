// Grouped matmul: runs of the tokens [1, T, K] each meet one expert of the
// weights [E, K, N].

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"

namespace tensorsift {

namespace {

int64_t RowCount(const Node& node) {
  const Tensor* index = node.Attached("token_index");
  return (index != nullptr ? index : node.in[0])->dim[1];
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 3, 3)) return violation;
  const Tensor& tokens = *node.in[0];
  const Dims& weights = node.in[1]->dim;
  const Tensor& firsts = *node.in[2];
  if (auto violation =
          CheckShapeIs(node, tokens, {1, tokens.dim[1], weights[1]}))
    return violation;
  // The experts take the runs in turn, once or several times over.
  const int64_t runs =
      std::max<int64_t>(firsts.dim[0] / weights[0], 1) * weights[0];
  if (firsts.dim != Dims{runs, 1, 1})
    return ViolatesUnseen(Rule::kShape, node.Label(), " needs '", firsts.name,
                          "' to be ", ToString({runs, 1, 1}), ", not ",
                          ToString(firsts.dim));
  if (auto violation = CheckIndices(node, firsts, RowCount(node)))
    return violation;
  if (!firsts.values.empty() &&
      (firsts.values[0] != 0 || !std::ranges::is_sorted(firsts.values)))
    return ViolatesUnseen(Rule::kIndex, node.Label(), " needs '", firsts.name,
                          "' to start at 0 and never fall");
  if (const Tensor* index = node.Attached("token_index")) {
    if (auto violation = CheckShapeIs(node, *index, {1, index->dim[1], 1}))
      return violation;
    if (auto violation = CheckIndices(node, *index, tokens.dim[1] - 1))
      return violation;
  }
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  return {{1, RowCount(node), node.in[1]->dim[2]}};
}

int64_t Terms(const Node& node) { return node.in[0]->dim[2]; }

Documented IsDocumented(const Node& node, const Topology& topology) {
  const DataType type = node.in[0]->type;
  const bool usual = topology.nodes().size() == 1 && IsHalfWidth(type) &&
                     node.in[1]->type == type && node.out[0]->type == type &&
                     node.op->compute == DataType::kF32 &&
                     node.attached.empty();
  return std::max(Documented::kUnknown,
                  std::min({usual ? Documented::kYes : Documented::kUnknown,
                            DocumentedLayout(*node.in[0], RowMajor(3)),
                            DocumentedLayout(*node.in[1], ColumnMajor(3)),
                            DocumentedLayout(*node.in[2], RowMajor(3)),
                            DocumentedLayout(*node.out[0], RowMajor(3))}));
}

}  // namespace

std::vector<OpSpec> MoeSpecs() {
  return {{"moe_grouped_matmul",
           Family::kMoe,
           3,
           1,
           {{"token_index", AttributeSpec::Kind::kTensor}},
           Check,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
