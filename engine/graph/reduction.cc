// A reduction folds every axis on which its output has size 1.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/op_rules.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  return CheckAccumulator(node);
}

std::vector<Dims> Infer(const Node& node) {
  Dims shape = node.in[0]->dim;
  for (int axis = 0; axis < node.in[0]->rank(); ++axis) {
    if (node.out[0]->dim[axis] == 1) shape[axis] = 1;
  }
  return {shape};
}

int64_t Terms(const Node& node) {
  return ElementCount(node.in[0]->dim) / ElementCount(node.out[0]->dim);
}

Documented IsDocumented(const Node& node, const Topology& topology) {
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  const auto mode = node.op->Get<std::string>("mode", "");
  if ((mode != "add" && mode != "min" && mode != "max") ||
      y.type != DataType::kF32 || !y.output) {
    return Documented::kNo;
  }
  if (x.rank() == 3 && topology.Has(Family::kMatmul)) {
    return std::min(DocumentedTypes(node),
                    DocumentedLayout(node, topology, RowMajor(3)));
  }
  if (x.rank() < 4 || x.rank() > 5 ||
      !MatchesPattern(y.dim, x.dim, {"1", "1x1", "x1x", "x1", "1x"})) {
    return Documented::kNo;
  }
  return std::min(DocumentedTypes(node),
                  DocumentedLayout(node, topology, ChannelsLast(x.rank())));
}

}  // namespace

std::vector<OpSpec> ReductionSpecs() {
  const AttributeSpec mode = {"mode",
                              AttributeSpec::Kind::kChoice,
                              true,
                              {"add", "mul", "min", "max", "amax", "avg",
                               "norm1", "norm2", "mul_no_zeros"}};
  return {{"reduction",
           Family::kReduction,
           1,
           1,
           {mode, {"deterministic", AttributeSpec::Kind::kFlag}},
           Check,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
