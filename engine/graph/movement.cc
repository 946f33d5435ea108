// Ops that move elements and compute nothing: reshape, slice, concatenate and
// transpose.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/graph/op_rules.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

MaybeViolation CheckReshape(const Node& node) {
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  if (ElementCount(x.dim) != ElementCount(y.dim))
    return Violates(Rule::kShape, node.Label(), " cannot make ",
                    ToString(y.dim), " of ", ToString(x.dim));
  for (const Tensor* tensor : {&x, &y}) {
    if (!node.op->Get("logical", false) && !IsPacked(*tensor, OrderOf(*tensor)))
      return ViolatesUnseen(Rule::kStride, node.Label(),
                            " views one memory in two shapes, so '",
                            tensor->name, "' must be packed");
  }
  return std::nullopt;
}

std::vector<Dims> InferReshape(const Node& node) { return {node.out[0]->dim}; }

MaybeViolation CheckSlice(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  const Tensor& x = *node.in[0];
  const Dims start = node.op->Get("start", Dims());
  const Dims limit = node.op->Get("limit", Dims());
  // The frontend takes the two as pairs.
  if (start.size() != limit.size())
    return ViolatesUnseen(Rule::kAttribute, node.Label(),
                          " has a start and a limit of different lengths");
  if (auto violation = CheckList(node, "start", start, x.rank(), 0))
    return violation;
  if (auto violation = CheckList(
          node, "step", node.op->Get("step", Dims(x.rank(), 1)), x.rank(), 1))
    return violation;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (limit[axis] <= start[axis] || limit[axis] > x.dim[axis])
      return Violates(Rule::kAttribute, node.Label(), " takes ", start[axis],
                      " to ", limit[axis], " of the ", x.dim[axis], " on axis ",
                      axis, " of '", x.name, "'");
  }
  return std::nullopt;
}

std::vector<Dims> InferSlice(const Node& node) {
  const Dims start = node.op->Get("start", Dims());
  const Dims step = node.op->Get("step", Dims(start.size(), 1));
  Dims shape = node.op->Get("limit", Dims());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = (shape[axis] - start[axis] - 1) / step[axis] + 1;
  return {shape};
}

MaybeViolation CheckConcatenate(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  const auto axis = node.op->Get<int64_t>("axis", 0);
  if (axis < 0 || axis >= node.in[0]->rank())
    return Violates(Rule::kAttribute, node.Label(), " has axis ", axis,
                    ", but '", node.in[0]->name, "' has rank ",
                    node.in[0]->rank());
  if (const auto in_place = node.op->Get<int64_t>("in_place", 0);
      in_place < 0 || in_place >= std::ssize(node.in))
    return Violates(Rule::kAttribute, node.Label(), " has no operand ",
                    in_place, " to leave in place");
  for (const Tensor* part : node.in) {
    Dims shape = node.in[0]->dim;
    shape[axis] = std::min<int64_t>(part->dim[axis], INT32_MAX);
    if (auto violation = CheckShapeIs(node, *part, shape)) return violation;
  }
  return std::nullopt;
}

std::vector<Dims> InferConcatenate(const Node& node) {
  const auto axis = node.op->Get<int64_t>("axis", 0);
  Dims shape = node.in[0]->dim;
  shape[axis] = 0;
  for (const Tensor* part : node.in) shape[axis] += part->dim[axis];
  return {shape};
}

MaybeViolation CheckTranspose(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  const Dims permutation = node.op->Get("permutation", Dims());
  if (std::ranges::is_permutation(permutation, RowMajor(node.in[0]->rank())))
    return std::nullopt;
  return Violates(Rule::kAttribute, node.Label(), " has permutation ",
                  ToString(permutation),
                  ", which does not name each axis once");
}

std::vector<Dims> InferTranspose(const Node& node) {
  Dims shape = node.op->Get("permutation", Dims());
  for (int64_t& axis : shape) axis = node.in[0]->dim[axis];
  return {shape};
}

int64_t Terms(const Node& /*node*/) { return 1; }

// The guide lists these within fusions only, and says little of their layouts.
Documented IsDocumented(const Node& node, const Topology& topology) {
  const bool same_type = node.in[0]->type == node.out[0]->type;
  const bool before_matmul = node.op->name == "slice" &&
                             !node.op->attributes.contains("step") &&
                             topology.Has(Family::kMatmul);
  const bool after_conv =
      node.op->Get<int64_t>("in_place", 0) == 1 && node.in.size() == 2 &&
      node.op->Get<int64_t>("axis", 0) == 1 && topology.Has(Family::kConv);
  if (!same_type || !(before_matmul || after_conv)) return Documented::kUnknown;
  const int rank = node.in[0]->rank();
  return std::max(
      Documented::kUnknown,
      DocumentedLayout(node, topology,
                       after_conv ? ChannelsLast(rank) : RowMajor(rank)));
}

}  // namespace

std::vector<OpSpec> MovementSpecs() {
  using enum AttributeSpec::Kind;
  constexpr Family kFamily = Family::kMovement;
  return {{"reshape",
           kFamily,
           1,
           1,
           {{"logical", kFlag}},
           CheckReshape,
           InferReshape,
           Terms,
           IsDocumented},
          {"slice",
           kFamily,
           1,
           1,
           {{"start", kIntegers, true},
            {"limit", kIntegers, true},
            {"step", kIntegers}},
           CheckSlice,
           InferSlice,
           Terms,
           IsDocumented},
          {"concatenate",
           kFamily,
           OpSpec::kOneOrMore,
           1,
           {{"axis", kInteger, true}, {"in_place", kInteger}},
           CheckConcatenate,
           InferConcatenate,
           Terms,
           IsDocumented},
          {"transpose",
           kFamily,
           1,
           1,
           {{"permutation", kIntegers, true}},
           CheckTranspose,
           InferTranspose,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
