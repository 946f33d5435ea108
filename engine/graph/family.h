// FamilySpec, through which the rest of the program learns about a family of
// ops without naming the family. docs/architecture.md says how to add an op.

#ifndef TENSORSIFT_ENGINE_GRAPH_FAMILY_H_
#define TENSORSIFT_ENGINE_GRAPH_FAMILY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/op_spec.h"
#include "engine/graph/support.h"
#include "engine/graph/topology.h"

namespace tensorsift {

// A trait that a graph has because one of its ops does.
struct OpTrait {
  // The key by which a signature's traits are sorted. Findings' IDs depend on
  // that order and on `name`, so neither may change, and a new trait takes
  // kNewTrait.
  int order;
  const char* id;
  const char* name;
  bool notable;
  bool (*holds)(const Node&);
};
// An OpTrait::order that sorts after all the numbered traits. Traits that share
// it are sorted by id.
inline constexpr int kNewTrait = 1000;

// The part that an op plays in a fused graph, from the least significant to the
// most.
enum class FusionRole : uint8_t {
  kElementwise,
  kMovement,
  kConversion,
  kReduction,
  kMain,  // An op, such as a matmul, around which the others are fused.
};

// What an op's tensors hold, which decides their usual layouts.
enum class Operands : uint8_t { kAny, kMatrices, kImages, kHeads };

// A function that changes one op of a valid graph. It may leave the graph
// invalid.
using OpEdit = void (*)(Graph&, Op&);

// Describes one family of ops. Any of the function pointers may be null.
struct FamilySpec {
  std::vector<OpSpec> ops;
  std::vector<OpTrait> traits;
  // The ids of the traits of the family's simplest ops and modes, such as
  // "op:add". These traits are not notable.
  std::vector<std::string> common_traits;
  // Edits that simplify an op of the family. The reducer tries them in turn.
  std::vector<OpEdit> simplifications;

  FusionRole role = FusionRole::kMain;
  // A graph that mixes families is classed under the family with the highest
  // precedence.
  int precedence = 0;
  Operands operands = Operands::kAny;
  // The rank that the family's tensors usually have, which is not a notable
  // trait. 0 if there is none.
  int usual_rank = 0;
  // The layouts that `tensorsift support` tries for the family's ops.
  std::vector<std::string> layouts = {"row_major", "transposed"};
  // Whether the ops multiply their first two inputs and sum the products.
  bool sums_products = false;
  // Whether the ops' integer operands are lengths, offsets or indices.
  bool has_indices = false;
  // Whether the ops take scalars by value and statistics in f32, whatever type
  // their data has.
  bool has_statistics = false;
  // Whether an axis cannot simply be dropped from the ops' tensors, because
  // their attributes refer to axes or they take only one rank.
  bool has_fixed_rank = false;
  // Whether a graph that is classed under this family is documented by the
  // support surfaces of cuDNN's runtime fusion engines.
  bool has_generic_fusions = false;
  // Whether cuDNN runs some of the ops only as part of a fusion.
  bool may_need_fusion = false;
  // Whether each op is a single warp-level instruction. Such an op is never
  // large, and cuDNN has no op for it.
  bool is_instruction = false;
  // Whether only cuDNN's legacy calls have the ops. They then have no bindings.
  bool is_legacy = false;
  // The cost of one multiplication in the family's GPU reference, relative to a
  // matmul's.
  double reference_cost = 1;

  // Checks the op's ragged tensors, once it meets its other constraints. Null
  // if the family takes none.
  MaybeViolation (*check_ragged)(const Node&, const Topology&) = nullptr;
  // Whether the op's operands are of types that do not go together.
  bool (*mixes_types)(const Node&) = nullptr;
  // Whether f32 data is unusual for the op.
  bool (*is_unusual_in_f32)(const Node&) = nullptr;
  // Returns the most backend ops that the frontend expands the op into. Null
  // means one.
  int (*backend_ops)(const Op&) = nullptr;
  // Returns the number of multiplications in one execution. Null means the
  // result's element count times OpSpec::terms.
  double (*multiplications)(const Node&) = nullptr;
  // Whether the op is of a kind that is reported to hang the GPU.
  bool (*may_never_finish)(const Node&) = nullptr;
  // Whether the op may leave some elements of its results unwritten or
  // undefined.
  bool (*may_leave_unwritten)(const Node&) = nullptr;
  // Whether the op draws a dropout mask that the library never reveals.
  bool (*hides_dropout_mask)(const Node&) = nullptr;
  // Returns the op's filter tensor, which has layout traits of its own.
  const Tensor* (*filter)(const Node&) = nullptr;
  // Returns the inputs of a backward pass that its forward pass computed.
  // Entries that do not apply are null.
  std::array<const Tensor*, 2> (*saved_inputs)(const Node&) = nullptr;
  // Adjusts the last argument, a copy of the given tensor, to the form in which
  // cuDNN is given that tensor.
  void (*lower_tensor)(const Tensor&, const Topology&, Tensor&) = nullptr;
  // Resizes the op's other operands to match, after a main operand has changed
  // size.
  void (*fit_operands)(Graph&, const Node&) = nullptr;
  // Removes an attribute on behalf of the reducer, for families in which
  // erasing it is not enough.
  void (*drop_attribute)(Graph&, Op&, const std::string&) = nullptr;
  // Checks the op against NVIDIA's documented requirements, and records the
  // answer in the Support.
  void (*assess_support)(const Node&, const Topology&, Support&) = nullptr;
};

// Returns the description of a family. Each family's source file specialises
// this.
template <Family>
FamilySpec DescribeFamily();

// Returns an array, indexed by family, of `make.operator()<family>()`.
template <typename Make>
auto TabulateFamilies(Make make) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array { make.template operator()<Family{kIndex}>()... };
  }(std::make_index_sequence<kEnumNames<Family>.size()>());
}

const FamilySpec& FamilyOf(Family family);
const FamilySpec& FamilyOf(const Op& op);  // The op must be a known one.
inline const FamilySpec& FamilyOf(const Node& node) {
  return FamilyOf(node.spec->family);
}

// Returns the families of the graph's ops, from the highest precedence down.
std::vector<Family> FamiliesIn(const Topology& topology);
// Whether this flag is set for the family of some op in the graph.
bool HasFamilyThat(const Topology& topology, bool FamilySpec::* property);
// Whether some op in the graph takes this kind of operands.
bool HasOperands(const Topology& topology, Operands operands);
inline bool IsElementwise(const Op& op) {
  return FamilyOf(op).role == FusionRole::kElementwise;
}

// An OpSpec::terms for an op whose count does not depend on the shapes.
template <int64_t kTerms>
int64_t FixedTerms(const Node& /*node*/) {
  return kTerms;
}

// Optional, Choice, Legacy and Required make the attribute specs in the
// families' tables. An attribute is optional unless it is wrapped in Required.
inline AttributeSpec Optional(std::string name, AttributeSpec::Kind kind,
                              AttributeBinding binding) {
  return {std::move(name), kind, false, {}, {}, std::move(binding)};
}
inline AttributeSpec Choice(std::string name, std::vector<std::string> choices,
                            AttributeBinding binding) {
  return {.name = std::move(name),
          .kind = AttributeSpec::Kind::kChoice,
          .choices = std::move(choices),
          .binding = std::move(binding)};
}
// Returns the spec of an optional attribute that only the legacy calls have.
inline AttributeSpec Legacy(std::string name, AttributeSpec::Kind kind,
                            std::vector<std::string> choices = {}) {
  return {.name = std::move(name),
          .kind = kind,
          .choices = std::move(choices),
          .is_legacy = true};
}
inline AttributeSpec Required(AttributeSpec spec) {
  spec.required = true;
  return spec;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_FAMILY_H_
