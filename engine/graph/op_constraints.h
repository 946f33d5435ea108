// Constraints, support checks and trait predicates that several op families
// share.

#ifndef TENSORSIFT_ENGINE_GRAPH_OP_CONSTRAINTS_H_
#define TENSORSIFT_ENGINE_GRAPH_OP_CONSTRAINTS_H_

#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"
#include "engine/graph/violation.h"

namespace tensorsift {
// Returns the node's operands and then its results.
std::vector<const Tensor*> TensorsOf(const Node& node);

// Checks that all of the node's tensors have the same rank, and that it is from
// `lowest` to `highest`.
MaybeViolation CheckRanks(const Node& node, int lowest, int highest);

// Checks that on each of the first `axes` axes, the inputs' sizes are equal or
// 1.
MaybeViolation CheckBroadcast(const Node& node, int axes);

// Returns the largest size that an input has on each axis.
Dims BroadcastShape(const Node& node);
// Returns `whole` with size 1 on each axis on which `part` has size 1. The two
// must have the same rank. The result equals `part` if and only if `part` can
// be broadcast to `whole`.
Dims WithOnesOf(const Dims& part, Dims whole);

MaybeViolation CheckShapeIs(const Node& node, const Tensor& tensor,
                            const Dims& shape);
// Checks that a list attribute has `length` entries, each from `lowest` to
// INT32_MAX.
MaybeViolation CheckList(const Node& node, const char* name, const Dims& list,
                         int length, int64_t lowest);
// Checks that a tensor of lengths, offsets or page numbers is i32 or i64, does
// not overlap itself, and has values from 0 to `highest`.
MaybeViolation CheckIndices(const Node& node, const Tensor& tensor,
                            int64_t highest);

// Checks that the `axis` attribute, if present, is an axis of the first input.
MaybeViolation CheckAxis(const Node& node);

// Checks that the inputs and the compute type are floating-point.
MaybeViolation CheckFloats(const Node& node);
// Checks that the compute type can accumulate the inputs: it is not bool, and
// it is floating-point if any input is.
MaybeViolation CheckAccumulator(const Node& node);

// Checks that each real attribute of the node is finite as an f32.
MaybeViolation CheckRealsAreFinite(const Node& node);

// Returns whether NVIDIA's guide covers the layout of a tensor, or of all of a
// node's tensors that have buffers. The answer is no unless they are packed in
// `order`. It is unknown for an alignment below 16 bytes or an unusual stride
// on an axis of size 1, which the guide does not mention.
Documented LayoutSupport(const Node& node, const Topology& topology,
                         const AxisOrder& order);
Documented LayoutSupport(const Tensor& tensor, const AxisOrder& order);

// Returns yes if the node computes in f32 on tensors of f16, bf16 or f32, which
// NVIDIA's guide lists everywhere. Otherwise returns unknown.
Documented TypeSupport(const Node& node);

// Whether the shape `part` matches one of the patterns. A pattern has a
// character for each axis: 'x' for the size of `whole` and '1' for size 1. Its
// last character also applies to any further axes.
bool MatchesShapePattern(const Dims& part, const Dims& whole,
                         const std::vector<absl::string_view>& patterns);

bool AnyAbove(const Dims& list, int64_t limit);
// Whether any of these tensors is not packed. Each is a short list, such as
// sequence lengths, that kernels index without strides. Null entries are
// skipped.
bool HasStridedList(const std::vector<const Tensor*>& lists);
// Whether the larger of the matrix's last two strides is not a multiple of 16
// elements.
bool HasUnalignedLeadingStride(const Tensor* matrix);
bool FirstTwoTypesDiffer(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_OP_CONSTRAINTS_H_
