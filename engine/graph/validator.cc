// Checks a graph's constraints in order: its usage, then each tensor, and then
// each op through its OpSpec.

#include "engine/graph/validator.h"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"

namespace tensorsift {
namespace {

std::string Label(const Tensor& tensor) {
  return absl::StrCat("tensor '", tensor.name, "'");
}

MaybeViolation CheckShape(const Tensor& tensor) {
  MaybeViolation violation;
  if (tensor.rank() < 1 || tensor.rank() > kMaxRank) {
    violation = Violates(Constraint::kRank, Label(tensor), " has rank ",
                         tensor.rank(), ", outside 1 to ", kMaxRank);
  } else if (tensor.stride.size() != tensor.dim.size()) {
    violation =
        Violates(Constraint::kRank, Label(tensor), " has ", tensor.dim.size(),
                 " dims but ", tensor.stride.size(), " strides");
  }
  if (violation) {
    // The frontend treats an empty list as unset and may infer it, so it need
    // not refuse one.
    violation->visible_to_library =
        !tensor.dim.empty() && !tensor.stride.empty();
    return violation;
  }
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim[axis] < 1) {
      return Violates(Constraint::kDimension, Label(tensor), " has size ",
                      tensor.dim[axis], " on axis ", axis);
    }
  }
  if (ElementCount(tensor.dim) == INT64_MAX) {
    return Violates(Constraint::kOverflow, Label(tensor),
                    " has more elements than 63 bits can count");
  }
  return std::nullopt;
}

// Checks the strides, span, alignment and overlap of a tensor that has a
// buffer. A virtual tensor has none, and is not checked.
MaybeViolation CheckMemory(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dim[axis] > 1 && tensor.stride[axis] < 0) {
      return Violates(Constraint::kStride, Label(tensor), " has stride ",
                      tensor.stride[axis], " on axis ", axis,
                      ", which leads out of its buffer");
    }
  }
  // A span is limited to 60 bits, so that offsets can be added and subtracted
  // without overflow.
  if (SpanElements(tensor) >= int64_t{1} << 60 ||
      SpanBytes(tensor) == INT64_MAX) {
    return Violates(Constraint::kOverflow, Label(tensor),
                    " spans more memory than can be addressed");
  }
  if (tensor.alignment < 1 ||
      !std::has_single_bit(static_cast<uint64_t>(tensor.alignment))) {
    Violation violation =
        Violates(Constraint::kAlignment, Label(tensor), " has alignment ",
                 tensor.alignment, ", which is not a power of two");
    // An address can be a multiple of any positive number, such as 24, so cuDNN
    // is not wrong to accept such an alignment.
    violation.visible_to_library = tensor.alignment < 1;
    return violation;
  }
  if (!tensor.output) return std::nullopt;
  const Overlap overlap = FindOverlap(tensor);
  if (overlap.kind == Overlap::Kind::kFound) {
    return Violates(Constraint::kOverlap, "output '", tensor.name,
                    "' has elements ", ToString(overlap.first), " and ",
                    ToString(overlap.second), " at one address");
  }
  if (overlap.kind == Overlap::Kind::kUndecided) {
    return ViolatesInvisibly(
        Constraint::kOverlap, "output '", tensor.name,
        "' has strides too tangled to prove that no elements overlap");
  }
  return std::nullopt;
}

MaybeViolation CheckOverlappingValuesAgree(const Tensor& tensor) {
  if (FindOverlap(tensor).kind == Overlap::Kind::kNone) return std::nullopt;
  absl::flat_hash_map<int64_t, size_t> first_at;
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    int64_t offset = 0;
    auto rest = static_cast<int64_t>(i);
    for (int axis = tensor.rank() - 1; axis >= 0; rest /= tensor.dim[axis--]) {
      offset += rest % tensor.dim[axis] * tensor.stride[axis];
    }
    const size_t first = first_at.emplace(offset, i).first->second;
    const double a = tensor.values[first];
    const double b = tensor.values[i];
    if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return ViolatesInvisibly(Constraint::kValues, Label(tensor),
                               " gives values ", first, " and ", i,
                               ", which share an address, as ", a, " and ", b);
    }
  }
  return std::nullopt;
}

bool CanRepresent(DataType type, double value) {
  const NumberFormat& format = FormatOf(type);
  if (std::isnan(value)) return format.has_nan();
  if (std::isinf(value)) return format.has_infinity;
  return value >= format.lowest && value <= format.highest &&
         (IsFloat(type) || value == std::trunc(value));
}

MaybeViolation CheckValues(const Tensor& tensor, Role role) {
  if (tensor.values.empty()) return std::nullopt;
  if (role != Role::kInput) {
    return ViolatesInvisibly(Constraint::kValues, Label(tensor),
                             " has values, but an op writes it");
  }
  if (std::ssize(tensor.values) != ElementCount(tensor.dim)) {
    return ViolatesInvisibly(Constraint::kValues, Label(tensor), " has ",
                             ElementCount(tensor.dim), " elements but ",
                             tensor.values.size(), " values");
  }
  for (double value : tensor.values) {
    if (!CanRepresent(tensor.type, value)) {
      return ViolatesInvisibly(Constraint::kValues, Label(tensor), " is ",
                               Name(tensor.type), ", which cannot hold ",
                               value);
    }
  }
  return CheckOverlappingValuesAgree(tensor);
}

MaybeViolation CheckTensor(const Tensor& tensor, Role role) {
  TS_ENFORCE(CheckShape(tensor));
  if (role != Role::kVirtual) {
    TS_ENFORCE(CheckMemory(tensor));
    TS_ENFORCE(CheckTiles(tensor));
  }
  if (tensor.ragged_multiplier < 1 ||
      tensor.ragged_multiplier > (tensor.ragged_offset.empty() ? 1 : INT32_MAX))
    return ViolatesInvisibly(
        Constraint::kIndex, Label(tensor), " has a ragged_multiplier of ",
        tensor.ragged_multiplier, ", which needs a ragged_offset and 31 bits");
  if (tensor.by_value &&
      (role != Role::kInput || ElementCount(tensor.dim) != 1)) {
    return Violates(Constraint::kByValue, Label(tensor),
                    " is passed by value, but is not an input of one element");
  }
  return CheckValues(tensor, role);
}

// Checks that a tensor which overwrites another is an output, and that the
// other is an input with the same elements at the same addresses.
MaybeViolation CheckInPlace(const Tensor& tensor, const Topology& topology) {
  if (tensor.overwrites.empty()) return std::nullopt;
  const Tensor* input = topology.OverwrittenBy(tensor);
  if (!tensor.output || input == nullptr || input->by_value ||
      topology.RoleOf(*input) != Role::kInput ||
      std::ranges::count(topology.graph().tensors, input->name,
                         &Tensor::overwrites) > 1)
    return ViolatesInvisibly(
        Constraint::kInPlace, Label(tensor), " overwrites '", tensor.overwrites,
        "', but only one output can overwrite an input that has a buffer");
  if (input->type != tensor.type || input->dim != tensor.dim ||
      input->stride != tensor.stride || input->alignment != tensor.alignment)
    return ViolatesInvisibly(
        Constraint::kInPlace, Label(tensor), " overwrites '", input->name,
        "', so both need the same type, dims, strides and alignment");
  return std::nullopt;
}

MaybeViolation CheckNode(const Node& node) {
  TS_ENFORCE(node.spec->check(node));
  const std::vector<Dims> shapes = node.spec->infer(node);
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (node.out[i]->dim != shapes[i]) {
      return Violates(Constraint::kShape, node.Label(), " gives ",
                      ToString(shapes[i]), ", but ", Label(*node.out[i]),
                      " is ", ToString(node.out[i]->dim));
    }
  }
  return std::nullopt;
}

// Checks that the op's lengths, offsets and page tables are inputs of the
// graph. The validator has to inspect their values, which it cannot know for
// another op's result.
MaybeViolation CheckIndicesAreInputs(const Node& node,
                                     const Topology& topology) {
  std::vector<const Tensor*> operands = node.Operands();
  // The main operands of a matmul or convolution may be ordinary integer data.
  // Only its optional inputs hold sizes.
  if (!FamilyOf(node).has_indices) {
    if (!FamilyOf(node).sums_products) return std::nullopt;
    operands.erase(operands.begin(), operands.begin() + std::ssize(node.in));
  }
  for (const Tensor* tensor : operands) {
    const bool counts =
        tensor->type == DataType::kI32 || tensor->type == DataType::kI64;
    if (counts && (topology.RoleOf(*tensor) != Role::kInput ||
                   std::ranges::count(node.in, tensor) > 1))
      return ViolatesInvisibly(Constraint::kIndex, node.Label(), " needs '",
                               tensor->name, "' to be an input with one use");
  }
  return std::nullopt;
}

MaybeViolation CheckUsage(const Usage& usage) {
  constexpr int64_t kMaxSeeds = 1000;
  for (const auto& [name, list] :
       {std::pair("kernel_cache", usage.kernel_cache),
        {"override_shapes", usage.override_shapes}}) {
    if (!list.empty() && (list.size() != 2 || list[0] < 0 || list[1] < 1))
      return ViolatesInvisibly(Constraint::kAttribute, name, " is ",
                               ToString(list), ", not an axis and a size");
  }
  if (const Dims& seeds = usage.damage_seeds;
      usage.damage == Serialized::kNone
          ? !seeds.empty()
          : seeds.size() != 2 || seeds[0] < 0 || seeds[1] < seeds[0] ||
                seeds[1] > INT32_MAX || seeds[1] - seeds[0] >= kMaxSeeds)
    return ViolatesInvisibly(
        Constraint::kAttribute,
        "damage and damage_seeds go together, and those are "
        "the first and the last of at most ",
        kMaxSeeds);
  if (usage.sm_count < 0 || usage.sm_count > INT32_MAX)
    return ViolatesInvisibly(Constraint::kAttribute, "sm_count is ",
                             usage.sm_count, ", which is no count");
  return std::nullopt;
}

// Refuses overridden shapes where the frontend passes cuDNN other shapes than
// the application's. It does so for a slice, and for k and v in any attention
// other than the unified forward pass.
MaybeViolation CheckOverrides(const Topology& topology) {
  if (topology.graph().usage.override_shapes.empty()) return std::nullopt;
  for (const Node& node : topology.nodes()) {
    if (node.op->name == "slice" ||
        (node.spec->family == Family::kAttention &&
         node.op->Get<std::string>("implementation", "") != "unified"))
      return ViolatesInvisibly(
          Constraint::kAttribute,
          "override_shapes cannot describe the tensors of ", node.Label(),
          ": it takes no slice, and attention only in the "
          "unified implementation");
  }
  return std::nullopt;
}

MaybeViolation CheckTensorsAndOps(const Topology& topology) {
  TS_ENFORCE(CheckOverrides(topology));
  TS_ENFORCE(CheckUsage(topology.graph().usage));
  for (const Tensor& tensor : topology.graph().tensors) {
    TS_ENFORCE(CheckTensor(tensor, topology.RoleOf(tensor)));
    TS_ENFORCE(CheckInPlace(tensor, topology));
  }
  for (const Node& node : topology.nodes()) {
    TS_ENFORCE(CheckNode(node));
    TS_ENFORCE(CheckIndicesAreInputs(node, topology));
    if (const auto check = FamilyOf(node).check_ragged) {
      TS_ENFORCE(check(node, topology));
    } else if (!node.ragged.empty()) {
      return ViolatesInvisibly(Constraint::kIndex, node.Label(),
                               " takes no ragged tensor, and '",
                               node.ragged.front().tensor->name, "' is one");
    }
  }
  return std::nullopt;
}

// Checks that a graph for the graph API uses nothing that only the legacy calls
// have.
MaybeViolation CheckNothingIsLegacy(const Topology& topology) {
  const auto needs_legacy = [](const auto&... what) {
    return ViolatesInvisibly(Constraint::kApi, what...,
                             R"(, which needs "api": "legacy")");
  };
  for (const Node& node : topology.nodes()) {
    if (FamilyOf(node).is_legacy)
      return needs_legacy("the graph has ", node.Label());
    for (const AttributeSpec& attribute : node.spec->attributes) {
      if (attribute.is_legacy && node.Has(attribute.name))
        return needs_legacy(node.Label(), " has '", attribute.name, "'");
    }
  }
  for (const Tensor& tensor : topology.graph().tensors) {
    if (!tensor.overwrites.empty())
      return needs_legacy(Label(tensor), " overwrites another");
  }
  return std::nullopt;
}

}  // namespace

MaybeViolation FindViolation(const Topology& topology) {
  if (topology.violation()) return topology.violation();
  if (topology.graph().api == Api::kLegacy)
    return CheckLegacyGraph(topology, CheckTensorsAndOps(topology));
  TS_ENFORCE(CheckNothingIsLegacy(topology));
  MaybeViolation violation = CheckTensorsAndOps(topology);
  // cuDNN has no mma op. It would be given a matmul and an add, and those may
  // be well defined when the mma is not.
  if (violation && HasFamilyThat(topology, &FamilySpec::is_instruction))
    violation->visible_to_library = false;
  return violation;
}

MaybeViolation FindViolation(const Graph& graph) {
  return FindViolation(Topology(graph));
}

}  // namespace tensorsift
