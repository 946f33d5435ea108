#ifndef TENSORSIFT_ENGINE_GRAPH_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_TRAITS_H_

// One vocabulary for what is notable about a graph. Signatures, known issues
// and coverage all use it, and docs/known-issues.md lists it.

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// The functions that take a Topology need a valid graph.

// Whether NVIDIA lists the graph as supported on the default platform.
// SupportOf answers for any, and says why.
Documented IsDocumented(const Topology& topology);

// Whether every op is joined to every other through the tensors that they
// share.
bool IsConnected(const Topology& topology);

// The op families, as in "matmul+pointwise". Takes any graph.
std::string FamiliesOf(const Graph& graph);

// The length of the graph in coarse steps, as in "2-8 ops". Takes any graph.
std::string LengthOf(const Graph& graph);

// Reductions and the backward pass of attention have a switch for determinism.
// While it is off they promise none, whatever the plan's notes say.
bool WaivesDeterminism(const Graph& graph);

// Whether the graph is of a kind that is reported to hold the GPU for ever.
bool MayNeverFinish(const Topology& topology);

// One identity between two tensors of one type.
bool IsLayoutChange(const Topology& topology);
// The name of the one plan of Route::kTransform, which takes only those.
inline constexpr absl::string_view kTransformPlan = "transform";

struct Trait {
  // As it is printed: "rank 3" or "output has gaps". It has no comma.
  std::string name;
  // Whether it tells causes apart. The others are too common for that.
  bool notable = false;
  // As code and rule files know it: "rank:3" or "output_gaps".
  std::string id;

  // One of a kind, such as the ranks or the ops.
  static Trait Of(absl::string_view kind, absl::string_view value,
                  bool notable = true);
  // "rank" and "3". The kind is empty for a trait that stands alone.
  absl::string_view kind() const;
  absl::string_view value() const;
};

std::vector<std::string> NamesOf(std::vector<Trait> traits);
std::vector<Trait> Notable(std::vector<Trait> traits);

// Every trait that holds, in a fixed order.
std::vector<Trait> DescribeTraits(const Topology& topology);
std::vector<std::string> TraitsOf(const Topology& topology);
std::vector<std::string> NotableTraitsOf(const Topology& topology);

// Every trait that some graph has.
std::vector<std::string> AllTraits();
// These two take an id or a name. The first is null for neither.
const Trait* FindTrait(absl::string_view name);
bool IsTrait(absl::string_view name);

// What the oracle and the engine must get through to execute the graph.
struct Cost {
  double elements = 0;
  double buffer_bytes = 0;
  double multiplications = 0;

  bool Within(const Cost& limit) const {
    return elements <= limit.elements && buffer_bytes <= limit.buffer_bytes &&
           multiplications <= limit.multiplications;
  }
};
Cost CostOf(const Topology& topology);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_TRAITS_H_
