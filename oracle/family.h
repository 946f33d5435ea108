// What each op family gives the oracle.

#ifndef TENSORSIFT_ORACLE_FAMILY_H_
#define TENSORSIFT_ORACLE_FAMILY_H_

#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/plan.h"
#include "engine/graph/topology.h"
#include "oracle/bound.h"
#include "oracle/inputs.h"
#include "oracle/random.h"

namespace tensorsift {
// One op's operands, and the plan that it is to be judged for.
struct Evaluation {
  const Node& node;
  const Numerics& numerics;
  const Topology& topology;
  const std::vector<Bounds>& tensors;

  const Bounds& Of(const Tensor& tensor) const {
    return tensors[topology.IndexOf(tensor)];
  }
  const Bounds& In(int operand) const { return Of(*node.in[operand]); }
};

// Inputs on their way to being final.
struct Draft {
  const Topology& topology;
  const DataSpec& data;
  Inputs& inputs;

  // Null unless the tensor is an input whose values are generated.
  std::vector<double>* Generated(const Tensor& tensor) const;
  SplitMix StreamOf(const Tensor& tensor) const;
};

struct FamilyOracle {
  // The op's results, before they are converted to their tensors' types.
  std::vector<Bounds> (*evaluate)(const Evaluation&);
  // Fits generated values to the op, before they are rounded. May be null.
  void (*shape_inputs)(const Node&, const Draft&) = nullptr;
  // Computes inputs that must agree with the final others. May be null.
  void (*derive_inputs)(const Node&, const Draft&) = nullptr;
};

FamilyOracle PointwiseOracle();
FamilyOracle ReductionOracle();
FamilyOracle MatmulOracle();
FamilyOracle ConvOracle();
FamilyOracle AttentionOracle();
FamilyOracle MmaOracle();

FamilyOracle OracleOf(Family family);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_FAMILY_H_
