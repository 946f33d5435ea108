// The combinations of types and shapes that tensor cores' mma instructions
// support.

#ifndef TENSORSIFT_ENGINE_OPS_MMA_H_
#define TENSORSIFT_ENGINE_OPS_MMA_H_

#include <vector>

#include "engine/graph/data_type.h"
#include "engine/graph/graph.h"
#include "engine/graph/op_spec.h"

namespace tensorsift {
// One row of the PTX ISA's table of mma.sync and mma.sp.sync.
struct MmaForm {
  bool sparse;
  std::vector<DataType> operands;  // The types that A and B may each have.
  std::vector<DataType> accumulators;
  std::vector<Dims> shapes;  // Each shape is {M, N, K}.
};

const std::vector<MmaForm>& MmaForms();

// Returns the compute type with which a legal mma runs as a cuDNN matmul.
DataType MmaComputeType(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_MMA_H_
