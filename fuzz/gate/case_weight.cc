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

// A lone op usually has precompiled kernels, and a fusion or attention needs
// NVRTC. Attention's backward pass has several kernels.
double CostOfBuilding(const Topology& topology, Family family) {
  if (family == Family::kAttention)
    return topology.TensorsWith(Role::kOutput).size() > 2 ? 2.5 : 2;
  return topology.nodes().size() > 1 ? 2 : 1;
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
  constexpr double kMultiplications = 0x1p39;

  // The estimate is capped, so that one graph that is too large for any GPU
  // does not dominate the estimate of the whole run.
  constexpr double kHeaviest = 2000;
  if (environment.gpu.empty()) return 1;
  const Topology topology(test_case.graph);
  if (FindViolation(topology)) return 1;
  const Cost cost = CostOf(topology);
  const Family family = judge::MainFamilyOf(topology);
  return std::min(kHeaviest, CostOfBuilding(topology, family) +
                                 CostOfMapping(test_case.graph) +
                                 cost.buffer_bytes / kBytes +
                                 cost.multiplications *
                                     FamilyOf(family).reference_cost /
                                     kMultiplications);
}

}  // namespace tensorsift::gate
