// Traits and other summaries of a whole graph. Signatures, known issues and
// coverage all use the same traits, which docs/known-issues.md lists. Every
// function here that takes a Topology needs a valid graph.

#ifndef TENSORSIFT_ENGINE_GRAPH_TRAITS_H_
#define TENSORSIFT_ENGINE_GRAPH_TRAITS_H_

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// Whether NVIDIA lists the graph as supported on the default platform.
// SupportOf answers for any platform, and gives the reason.
Documented IsDocumented(const Topology& topology);

// Whether every op is joined to every other through the tensors that they
// share.
bool IsConnected(const Topology& topology);

// Returns the graph's op families, as in "matmul+pointwise". The graph may be
// invalid.
std::string FamiliesOf(const Graph& graph);

// Returns the number of ops as a coarse range, such as "2-8 ops". The graph may
// be invalid.
std::string OpCountRange(const Graph& graph);

// Whether some op has a `deterministic` attribute that is off. Reductions and
// attention's backward pass have one, and while it is off their results may
// vary between runs, whatever the plan's numerical notes say.
bool PermitsNondeterminism(const Graph& graph);

// Whether the graph is of a kind that is reported to hang the GPU.
bool MayNeverFinish(const Topology& topology);

// Whether some op draws a dropout mask that the library never reveals.
bool HidesDropoutMask(const Topology& topology);

// Whether the graph only copies a tensor into another layout: it is a single
// identity op that converts no type, with the default usage.
bool IsLayoutChange(const Topology& topology);
// The name of the only plan of cudnnTransformTensor, which runs only graphs for
// which IsLayoutChange holds.
inline constexpr absl::string_view kTransformPlan = "transform";

// A named property of a graph that may matter to a bug.
struct Trait {
  // The name that is printed, such as "rank 3" or "output has gaps". It has no
  // comma, because commas separate a signature's parts.
  std::string name;
  // Whether the trait is rare enough to help distinguish one cause from
  // another.
  bool notable = false;
  // The identifier that code and known issues' rules use, such as "rank:3" or
  // "output_gaps".
  std::string id;

  // Makes a trait that has a value, such as the kind "rank" with the value "3".
  static Trait Of(absl::string_view kind, absl::string_view value,
                  bool notable = true);
  // The two parts of the id: "rank" and "3" for "rank:3". The kind is empty if
  // the id has no colon.
  absl::string_view kind() const;
  absl::string_view value() const;
};

std::vector<std::string> NamesOf(std::vector<Trait> traits);
// Returns only those of the traits that are notable.
std::vector<Trait> Notable(std::vector<Trait> traits);

// Returns every trait of the graph, in a fixed order.
std::vector<Trait> DescribeTraits(const Topology& topology);
// TraitsOf returns the names of all the graph's traits, and NotableTraitsOf the
// names of the notable ones.
std::vector<std::string> TraitsOf(const Topology& topology);
std::vector<std::string> NotableTraitsOf(const Topology& topology);

// Returns the name of every trait that a graph can have.
std::vector<std::string> AllTraits();
// FindTrait and IsTrait accept a trait's id or its name. FindTrait returns null
// for an unknown one.
const Trait* FindTrait(absl::string_view name);
bool IsTrait(absl::string_view name);

// An estimate of the memory and arithmetic that computing a graph takes, in the
// oracle or in the library.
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
