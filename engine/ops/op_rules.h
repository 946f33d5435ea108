// Rules that several op families share.

#ifndef TENSORSIFT_ENGINE_OPS_OP_RULES_H_
#define TENSORSIFT_ENGINE_OPS_OP_RULES_H_

#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/violation.h"

namespace tensorsift {
// Its operands, and then its results.
std::vector<const Tensor*> TensorsOf(const Node& node);

// All of the node's tensors have one rank, from `lowest` to `highest`.
MaybeViolation CheckRanks(const Node& node, int lowest, int highest);

// On each of the first `axes` axes, the inputs' sizes are equal or 1.
MaybeViolation CheckBroadcast(const Node& node, int axes);

// The largest size of the inputs on each axis.
Dims BroadcastShape(const Node& node);

MaybeViolation CheckShapeIs(const Node& node, const Tensor& tensor,
                            const Dims& shape);
// A list attribute has `length` entries, from `lowest` to 31 bits.
MaybeViolation CheckList(const Node& node, const char* name, const Dims& list,
                         int length, int64_t lowest);
// A tensor of lengths, offsets or pages is of i32 or i64, with values from 0 to
// `highest`.
MaybeViolation CheckIndices(const Node& node, const Tensor& tensor,
                            int64_t highest);

// An `axis` attribute, if there is one, is an axis of the first input.
MaybeViolation CheckAxis(const Node& node);

// The inputs are floats, and so is the compute type.
MaybeViolation CheckFloats(const Node& node);
// The compute type can accumulate the inputs.
MaybeViolation CheckAccumulator(const Node& node);

// The node's real attributes are finite.
MaybeViolation CheckRealsAreFinite(const Node& node);

// What NVIDIA's guide says of memory: yes when every tensor of the node that
// has any is packed in `order`. It does not cover strides on axes of size 1.
Documented LayoutSupport(const Node& node, const Topology& topology,
                         const AxisOrder& order);
Documented LayoutSupport(const Tensor& tensor, const AxisOrder& order);

// Yes for the types that the guide lists everywhere, with f32 arithmetic.
Documented TypeSupport(const Node& node);

// Whether `part` keeps the axes of `whole` that one of the patterns marks with
// 'x', and has size 1 on the others. A pattern's last mark covers further axes.
bool MatchesShapePattern(const Dims& part, const Dims& whole,
                         const std::vector<absl::string_view>& patterns);

bool AnyAbove(const Dims& list, int64_t limit);
// Whether one of these short lists, which kernels index directly, is not
// packed. Some may be null.
bool HasStridedList(const std::vector<const Tensor*>& lists);
// Whether its rows or columns, whichever are contiguous, start off a multiple
// of 16 elements.
bool HasUnalignedLeadingStride(const Tensor* matrix);
bool FirstTwoTypesDiffer(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_OP_RULES_H_
