// The legacy calls of a spatial transformer: the grid generator, the sampler,
// and their backward passes.

#include "engine/legacy/plan_builder.h"

namespace tensorsift::legacy {

namespace {

// `y` is the shape of the sampled image.
Descriptor DescribeTransformer(DataType type, const Dims& y,
                               PlanBuilder& plan) {
  return plan.Describe("SpatialTransformer",
                       "cudnnSetSpatialTransformerNdDescriptor",
                       {Constant{"CUDNN_SAMPLER_BILINEAR"},
                        ConstantOf(type).value_or(Constant()), 4, y});
}

}  // namespace

void MatchAffineGrid(const Node& node, Match& match) {
  match.Take(node);
  const bool backward = node.op->name == "affine_grid_backward";
  const Tensor& grid = backward ? *node.in[0] : *node.out[0];
  match.RequirePacked({node.in[0], node.out[0]}, grid.type);
  if (!match.Finish(ComputeTypeFor(grid))) return;
  const char* function = backward ? "cudnnSpatialTfGridGeneratorBackward"
                                  : "cudnnSpatialTfGridGeneratorForward";
  PlanBuilder plan(match, function);
  plan.Launch(function,
              {Handle(),
               DescribeTransformer(
                   grid.type, {grid.dim[0], 1, grid.dim[1], grid.dim[2]}, plan),
               plan.Data(node.in[0]), plan.Data(node.out[0])});
  plan.Offer();
}

void MatchGridSample(const Node& node, Match& match) {
  match.Take(node);
  const bool backward = node.op->name == "grid_sample_backward";
  const Tensor* x = node.in.end()[-2];
  const Tensor* grid = node.in.back();
  const Blend result = match.TakeBlend(*node.out[0]);
  const Blend dgrid = backward ? match.TakeBlend(*node.out[1]) : Blend{grid};
  match.RequirePacked({grid, dgrid.tensor}, x->type);
  if (!match.Finish(ComputeTypeFor(*x))) return;
  const char* function = backward ? "cudnnSpatialTfSamplerBackward"
                                  : "cudnnSpatialTfSamplerForward";
  // The backward pass adds its terms to the outputs with atomic operations.
  PlanBuilder plan(match, function,
                   {.narrows_sums = backward, .nondeterministic = backward});
  const Tensor* y = backward ? node.in[0] : result.tensor;
  const Descriptor transformer = DescribeTransformer(grid->type, y->dim, plan);
  if (backward) {
    plan.Launch(function,
                {Handle(), transformer, plan.Alpha(result), plan.Describe(x),
                 plan.Data(x), plan.Beta(result), plan.Describe(result.tensor),
                 plan.Data(result.tensor), plan.Alpha(dgrid), plan.Describe(y),
                 plan.Data(y), plan.Data(grid), plan.Beta(dgrid),
                 plan.Data(dgrid.tensor)});
  } else {
    plan.Launch(function, {Handle(), transformer, plan.Alpha(result),
                           plan.Describe(x), plan.Data(x), plan.Data(grid),
                           plan.Beta(result), plan.Describe(y), plan.Data(y)});
  }
  plan.Offer();
}

}  // namespace tensorsift::legacy
