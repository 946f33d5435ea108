// Derives a case's expected time from the size of its buffers and its number of
// multiplications.

#include "fuzz/gate/case_weight.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/judge/pair_features.h"

namespace tensorsift::gate {

namespace {

// A lone convolution has precompiled kernels, and so has a legacy call.
// Attention and fusions always need NVRTC, and a backward pass has several
// kernels.
double CostOfBuilding(const Topology& topology, Family family) {
  if (topology.graph().api == Api::kLegacy) return 0.3;
  if (family == Family::kAttention)
    return topology.TensorsWith(Role::kOutput).size() > 2 ? 2.5 : 1.7;
  if (topology.nodes().size() > 1) return family == Family::kMatmul ? 2.5 : 2;
  return family == Family::kConv ? 0.5 : 0.9;
}

// The oracle confirms a few whole sums on the host, however long they are.
double CostOfLongSums(const Topology& topology) {
  constexpr double kTerms = 0x1p18;
  constexpr double kMost = 4;
  const Node& node = topology.nodes().front();
  return std::min(static_cast<double>(node.spec->terms(node)) / kTerms, kMost);
}

// A tensor with huge gaps is mapped in pieces, and again after each fault.
double CostOfMapping(const Graph& graph) {
  constexpr double kPieces = 8;
  double cost = 0;
  for (const Tensor& tensor : graph.tensors)
    cost += static_cast<double>(PiecesOf(tensor).size() - 1) / kPieces;
  return cost;
}

}  // namespace

double EstimateJudgingCost(const Case& test_case,
                           const Environment& environment) {
  // Checking this many bytes, or this many multiplications, is taken to last as
  // long as planning and building a case.
  constexpr double kBytes = 0x1p29;
  constexpr double kMultiplications = 0x1p41;

  // The estimate is capped, so that one graph that is too large for any GPU
  // does not dominate the estimate of the whole run.
  constexpr double kHeaviest = 2000;
  if (environment.gpu.empty()) return 1;
  const Topology topology(test_case.graph);
  if (FindViolation(topology)) return 1;
  const Cost cost = CostOf(topology);
  const Family family = judge::MainFamilyOf(topology);
  return std::min(
      kHeaviest, CostOfBuilding(topology, family) +
                     CostOfMapping(test_case.graph) + CostOfLongSums(topology) +
                     cost.buffer_bytes / kBytes +
                     cost.multiplications * FamilyOf(family).reference_cost /
                         kMultiplications);
}

}  // namespace tensorsift::gate
