// Implements the checks of ranks, shapes, attributes and types that the op
// families have in common.

#include "engine/graph/op_constraints.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <variant>
#include <vector>

#include "engine/graph/support.h"

namespace tensorsift {

std::vector<const Tensor*> TensorsOf(const Node& node) {
  std::vector<const Tensor*> tensors = node.Operands();
  tensors.insert(tensors.end(), node.out.begin(), node.out.end());
  return tensors;
}

MaybeViolation CheckRanks(const Node& node, int lowest, int highest) {
  const Tensor& first = *node.in[0];
  for (const Tensor* tensor : TensorsOf(node)) {
    // The frontend raises a by-value scalar to the op's rank, as ParseCase
    // does, so cuDNN never sees this mismatch.
    if (tensor->by_value && tensor->rank() == 1 && node.out[0]->rank() != 1)
      return ViolatesInvisibly(Constraint::kRank, "the scalar '", tensor->name,
                               "' must have the rank of ", node.Label());
    if (tensor->rank() < lowest || tensor->rank() > highest) {
      return Violates(Constraint::kRank, node.Label(), " takes ranks ", lowest,
                      " to ", highest, ", but '", tensor->name, "' has rank ",
                      tensor->rank());
    }
    if (tensor->rank() != first.rank()) {
      return Violates(Constraint::kRank, node.Label(), " mixes '", first.name,
                      "' of rank ", first.rank(), " with '", tensor->name,
                      "' of rank ", tensor->rank());
    }
  }
  return std::nullopt;
}

MaybeViolation CheckBroadcast(const Node& node, int axes) {
  const Dims shape = BroadcastShape(node);
  for (const Tensor* tensor : node.in) {
    for (int axis = 0; axis < axes; ++axis) {
      if (tensor->dim[axis] != 1 && tensor->dim[axis] != shape[axis]) {
        return Violates(Constraint::kBroadcast, node.Label(),
                        " cannot broadcast axis ", axis, " of '", tensor->name,
                        "' from ", tensor->dim[axis], " to ", shape[axis]);
      }
    }
  }
  return std::nullopt;
}

Dims BroadcastShape(const Node& node) {
  Dims shape = node.in[0]->dim;
  for (const Tensor* tensor : node.in) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = std::max(shape[axis], tensor->dim[axis]);
    }
  }
  return shape;
}

Dims WithOnesOf(const Dims& part, Dims whole) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    if (part[axis] == 1) whole[axis] = 1;
  }
  return whole;
}

MaybeViolation CheckShapeIs(const Node& node, const Tensor& tensor,
                            const Dims& shape) {
  if (tensor.dim == shape) return std::nullopt;
  return Violates(Constraint::kShape, node.Label(), " needs '", tensor.name,
                  "' to be ", ToString(shape), ", not ", ToString(tensor.dim));
}

MaybeViolation CheckList(const Node& node, const char* name, const Dims& list,
                         int length, int64_t lowest) {
  if (std::ssize(list) != length) {
    return Violates(Constraint::kAttribute, node.Label(), " needs ", length,
                    " entries in ", name, ", not ", ToString(list));
  }
  if (std::ranges::min(list) < lowest) {
    return Violates(Constraint::kAttribute, node.Label(), " has ", name, " ",
                    ToString(list), ", below ", lowest);
  }
  if (std::ranges::max(list) > INT32_MAX) {
    return ViolatesInvisibly(Constraint::kOverflow, node.Label(), " has ", name,
                             " ", ToString(list), ", past 31 bits");
  }
  return std::nullopt;
}

MaybeViolation CheckIndices(const Node& node, const Tensor& tensor,
                            int64_t highest) {
  // Other integer types could hold indices too, so cuDNN is not wrong to accept
  // them.
  if ((tensor.type != DataType::kI32 && tensor.type != DataType::kI64) ||
      FindOverlap(tensor).kind != Overlap::Kind::kNone) {
    return ViolatesInvisibly(
        Constraint::kIndex, node.Label(), " needs '", tensor.name,
        "' to be i32 or i64, with an address for each element");
  }
  for (double value : tensor.values) {
    if (value < 0 || value > static_cast<double>(highest))
      return ViolatesInvisibly(Constraint::kIndex, node.Label(), " has ", value,
                               " in '", tensor.name, "', outside 0 to ",
                               highest);
  }
  return std::nullopt;
}

MaybeViolation CheckAxis(const Node& node) {
  const auto axis = node.op->Get<int64_t>("axis", 0);
  if (axis >= 0 && axis < node.in[0]->rank()) return std::nullopt;
  return Violates(Constraint::kAttribute, node.Label(), " has axis ", axis,
                  ", but '", node.in[0]->name, "' has rank ",
                  node.in[0]->rank());
}

MaybeViolation CheckFloats(const Node& node) {
  for (const Tensor* tensor : node.in) {
    if (!IsFloat(tensor->type)) {
      return Violates(Constraint::kType, node.Label(),
                      " needs floating-point inputs, but '", tensor->name,
                      "' is ", Name(tensor->type));
    }
  }
  return CheckAccumulator(node);
}

MaybeViolation CheckAccumulator(const Node& node) {
  const DataType compute = node.op->compute;
  if (compute == DataType::kBool) {
    return Violates(Constraint::kType, node.Label(),
                    " cannot accumulate in bool");
  }
  for (const Tensor* tensor : node.in) {
    if (IsFloat(tensor->type) && !IsFloat(compute)) {
      return Violates(Constraint::kType, node.Label(), " cannot accumulate ",
                      Name(tensor->type), " tensor '", tensor->name, "' in ",
                      Name(compute));
    }
  }
  return std::nullopt;
}

MaybeViolation CheckRealsAreFinite(const Node& node) {
  for (const auto& [name, attribute] : node.op->attributes) {
    const auto* real = std::get_if<double>(&attribute);
    if (real != nullptr && !(std::abs(*real) <= FLT_MAX)) {
      return ViolatesInvisibly(Constraint::kAttribute, node.Label(), " has ",
                               name, " ", *real, ", which is not a finite f32");
    }
  }
  return std::nullopt;
}

Documented LayoutSupport(const Tensor& tensor, const AxisOrder& order) {
  if (!IsPacked(tensor, order)) return Documented::kNo;
  const bool plain = tensor.stride == PackedStrides(tensor.dim, order) &&
                     tensor.alignment >= kDefaultAlignment;
  return plain ? Documented::kYes : Documented::kUnknown;
}

Documented LayoutSupport(const Node& node, const Topology& topology,
                         const AxisOrder& order) {
  Documented documented = Documented::kYes;
  for (const Tensor* tensor : TensorsOf(node)) {
    if (topology.RoleOf(*tensor) != Role::kVirtual) {
      documented = std::min(documented, LayoutSupport(*tensor, order));
    }
  }
  return documented;
}

Documented TypeSupport(const Node& node) {
  const bool common = std::ranges::all_of(
      TensorsOf(node),
      [](const Tensor* tensor) { return IsCommonFloat(tensor->type); });
  return common && node.op->compute == DataType::kF32 ? Documented::kYes
                                                      : Documented::kUnknown;
}

bool MatchesShapePattern(const Dims& part, const Dims& whole,
                         const std::vector<absl::string_view>& patterns) {
  return std::ranges::any_of(patterns, [&](absl::string_view pattern) {
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const bool kept = pattern[std::min(axis, pattern.size() - 1)] == 'x';
      if (part[axis] != (kept ? whole[axis] : 1)) return false;
    }
    return true;
  });
}

bool AnyAbove(const Dims& list, int64_t limit) {
  return std::ranges::any_of(list,
                             [&](int64_t entry) { return entry > limit; });
}

bool HasStridedList(const std::vector<const Tensor*>& lists) {
  return std::ranges::any_of(lists, [](const Tensor* list) {
    return list != nullptr && SpanElements(*list) != ElementCount(list->dim);
  });
}

bool HasUnalignedLeadingStride(const Tensor* matrix) {
  const int64_t leading =
      std::max(matrix->stride[matrix->rank() - 2], matrix->stride.back());
  return leading % 16 != 0;
}

bool FirstTwoTypesDiffer(const Node& node) {
  return node.in[0]->type != node.in[1]->type;
}

}  // namespace tensorsift
