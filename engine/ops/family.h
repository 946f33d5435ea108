// All that code outside a family's own files knows of it. docs/architecture.md
// says how to add an op.

#ifndef TENSORSIFT_ENGINE_OPS_FAMILY_H_
#define TENSORSIFT_ENGINE_OPS_FAMILY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"
#include "engine/ops/support.h"

namespace tensorsift {

// A trait that a graph has because one of its ops does.
struct OpTrait {
  // Its place in a signature. Findings' IDs depend on that and on `name`, so
  // neither may change, and a new trait takes kNewTrait.
  int order;
  const char* id;
  const char* name;
  bool notable;
  bool (*holds)(const Node&);
};
inline constexpr int kNewTrait = 1000;

// An op's part in a fusion, from the slightest up.
enum class FusionRole : uint8_t {
  kElementwise,
  kMovement,
  kConversion,
  kReduction,
  kMain,  // The others are fused around it.
};

// What an op's tensors hold, which decides their usual layouts.
enum class Operands : uint8_t { kAny, kMatrices, kImages, kHeads };

// Changes one op of a valid graph, and may leave the graph invalid.
using OpEdit = void (*)(Graph&, Op&);

// Any of the functions may be null.
struct FamilySpec {
  std::vector<OpSpec> ops;
  std::vector<OpTrait> traits;
  // The traits of its plainest ops and modes, which are not notable.
  std::vector<std::string> common_traits;
  // The reducer tries these in turn.
  std::vector<OpEdit> simplifications;

  FusionRole role = FusionRole::kMain;
  // A fusion is counted under its family with the highest.
  int precedence = 0;
  Operands operands = Operands::kAny;
  int usual_rank = 0;
  // The layouts that `support` tries.
  std::vector<std::string> layouts = {"row_major", "transposed"};
  // The first two inputs are multiplied, and the products summed.
  bool sums_products = false;
  // Its integer operands are lengths, offsets or indices.
  bool has_indices = false;
  // It takes scalars by value and statistics in f32, whatever its data is.
  bool has_statistics = false;
  // Its attributes name every axis, or it has one rank.
  bool has_fixed_rank = false;
  // Where it leads a graph, the support surfaces of the runtime fusion engines
  // say whether that is documented.
  bool has_generic_fusions = false;
  // cuDNN runs some of its ops only within a fusion.
  bool may_need_fusion = false;
  // One warp's instruction, which is never large and which cuDNN lacks.
  bool is_instruction = false;
  // What a multiplication costs its reference on the GPU, against a matmul's.
  double reference_cost = 1;

  // Whether the op's operands are of types that do not go together.
  bool (*mixes_types)(const Node&) = nullptr;
  // Whether f32 data is unusual for the op.
  bool (*is_unusual_in_f32)(const Node&) = nullptr;
  // The most ops that the frontend makes of it, if that is not one.
  int (*backend_ops)(const Op&) = nullptr;
  // Those of one run, if not the result's elements times its terms.
  double (*multiplications)(const Node&) = nullptr;
  bool (*may_never_finish)(const Node&) = nullptr;
  // Whether it may leave some elements of its results as they were.
  bool (*may_leave_out)(const Node&) = nullptr;
  const Tensor* (*filter)(const Node&) = nullptr;
  // The inputs of a backward pass that its forward pass made.
  std::array<const Tensor*, 2> (*saved_inputs)(const Node&) = nullptr;
  // Changes a copy of one of the graph's tensors to what cuDNN is given.
  void (*lower_tensor)(const Tensor&, const Topology&, Tensor&) = nullptr;
  // After a main operand has changed size, fits the op's others to it.
  void (*fit_operands)(Graph&, const Node&) = nullptr;
  // Takes an attribute away in a reduction, where erasing it is not enough.
  void (*drop_attribute)(Graph&, Op&, const std::string&) = nullptr;
  // Holds the op against NVIDIA's documents.
  void (*assess_support)(const Node&, const Topology&, Support&) = nullptr;
};

// Each family's file specialises this.
template <Family>
FamilySpec DescribeFamily();

// An array of `make.operator()<family>()` for each family.
template <typename Make>
auto TabulateFamilies(Make make) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array { make.template operator()<Family{kIndex}>()... };
  }(std::make_index_sequence<kEnumNames<Family>.size()>());
}

const FamilySpec& FamilyOf(Family family);
const FamilySpec& FamilyOf(const Op& op);  // It must be a known op.
inline const FamilySpec& FamilyOf(const Node& node) {
  return FamilyOf(node.spec->family);
}

// Those that the graph has, from the highest precedence down.
std::vector<Family> FamiliesIn(const Topology& topology);
bool HasFamilyThat(const Topology& topology, bool FamilySpec::* property);
bool HasOperands(const Topology& topology, Operands operands);
inline bool IsElementwise(const Op& op) {
  return FamilyOf(op).role == FusionRole::kElementwise;
}

// An OpSpec::terms for an op whose count does not depend on the shapes.
template <int64_t kTerms>
int64_t FixedTerms(const Node& /*node*/) {
  return kTerms;
}

// For the families' tables.
inline AttributeSpec Optional(std::string name, AttributeSpec::Kind kind,
                              AttributeBinding binding) {
  return {std::move(name), kind, false, {}, {}, std::move(binding)};
}
inline AttributeSpec Choice(std::string name, std::vector<std::string> choices,
                            AttributeBinding binding) {
  return {std::move(name),
          AttributeSpec::Kind::kChoice,
          false,
          std::move(choices),
          {},
          std::move(binding)};
}
inline AttributeSpec Required(AttributeSpec spec) {
  spec.required = true;
  return spec;
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_FAMILY_H_
