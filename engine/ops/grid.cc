// The grid family, which makes up a spatial transformer: affine_grid turns
// matrices theta [N, 2, 3] into a grid [N, H, W, 2] of coordinates, and
// grid_sample reads an image x [N, C, H, W] at those coordinates.

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {

namespace {

// Checks the two tensors of an affine grid or of its gradient. The grid's first
// and last pixels lie at -1 and 1, so it needs two on each axis.
MaybeViolation CheckThetaAndGrid(const Node& node, const Tensor& theta,
                                 const Tensor& grid) {
  if (theta.rank() != 3 || grid.rank() != 4)
    return Violates(Constraint::kRank, node.Label(), " needs rank 3 for '",
                    theta.name, "' and rank 4 for '", grid.name, "'");
  if (grid.dim[1] < 2 || grid.dim[2] < 2)
    return Violates(Constraint::kDimension, node.Label(),
                    " needs a grid of at least 2 by 2");
  return CheckFloats(node);
}

MaybeViolation CheckAffineGrid(const Node& node) {
  TS_ENFORCE(CheckThetaAndGrid(node, *node.in[0], *node.out[0]));
  return CheckShapeIs(node, *node.in[0], {node.in[0]->dim[0], 2, 3});
}

std::vector<Dims> InferAffineGrid(const Node& node) {
  const Dims& grid = node.out[0]->dim;
  return {{node.in[0]->dim[0], grid[1], grid[2], 2}};
}

MaybeViolation CheckAffineGridBackward(const Node& node) {
  TS_ENFORCE(CheckThetaAndGrid(node, *node.out[0], *node.in[0]));
  const Dims& grid = node.in[0]->dim;
  return CheckShapeIs(node, *node.in[0], {grid[0], grid[1], grid[2], 2});
}

std::vector<Dims> InferThetaGradient(const Node& node) {
  return {{node.in[0]->dim[0], 2, 3}};
}

// The image and the grid are the last two inputs of both passes.
const Tensor& SampledImage(const Node& node) { return *node.in.end()[-2]; }

Dims SampledShape(const Node& node) {
  const Dims& x = SampledImage(node).dim;
  const Dims& grid = node.in.back()->dim;
  return {x[0], x[1], grid[1], grid[2]};
}

MaybeViolation CheckGridSample(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 4, 4));
  const Dims y = SampledShape(node);
  TS_ENFORCE(CheckShapeIs(node, *node.in.back(), {y[0], y[2], y[3], 2}));
  if (node.in.size() == 3) TS_ENFORCE(CheckShapeIs(node, *node.in[0], y));
  return CheckFloats(node);
}

// Restores the sizes that are fixed, and those that follow from the image and
// the grid.
void FitGridOperands(Graph& graph, const Node& node) {
  const Tensor& last = *node.in.back();
  if (node.op->name == "affine_grid") {
    if (last.rank() == 3)
      Resize(*FindTensor(graph, last.name), {last.dim[0], 2, 3});
    return;
  }
  const bool samples = node.in.size() > 1;
  if (last.rank() != 4 || (samples && CheckRanks(node, 4, 4))) return;
  Resize(*FindTensor(graph, last.name),
         {(samples ? SampledImage(node) : last).dim[0], last.dim[1],
          last.dim[2], 2});
  if (node.in.size() == 3)
    Resize(*FindTensor(graph, node.in[0]->name), SampledShape(node));
}

// Sampling one pixel costs as much as this many multiplications.
constexpr int64_t kSampleCost = 64;

using N = const Node&;
// clang-format off
std::vector<OpSpec> GridSpecs() {
  return {
    {"affine_grid", Family::kGrid, 1, 1, {}, CheckAffineGrid, InferAffineGrid, FixedTerms<3>},
    {"affine_grid_backward", Family::kGrid, 1, 1, {}, CheckAffineGridBackward, InferThetaGradient,
     [](N n) { return n.in[0]->dim[1] * n.in[0]->dim[2]; }},
    {"grid_sample", Family::kGrid, 2, 1, {}, CheckGridSample, [](N n) -> std::vector<Dims> { return {SampledShape(n)}; }, FixedTerms<kSampleCost>},
    {"grid_sample_backward", Family::kGrid, 3, 2, {}, CheckGridSample, [](N n) { return std::vector{n.in[1]->dim, n.in[2]->dim}; },
     [](N n) { return ElementCount({kSampleCost, n.in[0]->dim[1]}); }}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kGrid>() {
  return {.ops = GridSpecs(),
          .precedence = 22,
          .usual_rank = 4,
          .has_fixed_rank = true,
          .is_legacy = true,
          .fit_operands = FitGridOperands};
}

}  // namespace tensorsift
