// The values of a valid graph's inputs, either whole or as recipes from which
// single elements can be computed.

#ifndef TENSORSIFT_ORACLE_INPUTS_H_
#define TENSORSIFT_ORACLE_INPUTS_H_

#include <cstdint>
#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/topology.h"
#include "oracle/draws.h"

namespace tensorsift::oracle {
// Each input's values in row-major order, by the tensor's index in the graph.
// Other tensors have none.
using Inputs = std::vector<std::vector<double>>;

// Whether the tensor is an input for which the case lists no values.
inline bool IsGenerated(const Topology& topology, const Tensor& tensor) {
  return topology.RoleOf(tensor) == Role::kInput && tensor.values.empty();
}

// Returns the values that the case lists, and generated values for the other
// inputs. The graph must be valid. docs/oracle.md specifies the result, which
// never changes.
Inputs MakeInputs(const Topology& topology, const DataSpec& data);

// Describes an input so that any one element can be computed without storing
// the others.
struct InputRecipe {
  // All of the input's values if the case lists them or if they cannot be
  // computed one by one. Otherwise empty, and the fields below apply.
  std::vector<double> values;
  Draws draws{};
  std::vector<InputEdit> edits;
  std::vector<uint64_t> table;  // Checkpoints for `draws`, masks for `edits`.

  double At(int64_t position) const {
    return values.empty() ? ValueAt(draws, edits, table.data(), position)
                          : values[position];
  }
  // Returns the first `count` elements.
  std::vector<double> Values(int64_t count) const;
};

// Returns recipes, by tensor index, for the values that MakeInputs returns. The
// caller must do two things itself: give elements that share an address the
// value of the first of them, and compute the inputs that a backward pass takes
// from its forward pass (attention's o and stats, a norm's mean and
// inv_variance).
std::vector<InputRecipe> MakeRecipes(const Topology& topology,
                                     const DataSpec& data);

// Whether the pattern `sparse` differs from `integers` for the graph.
bool HasLongSums(const Topology& topology);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_INPUTS_H_
