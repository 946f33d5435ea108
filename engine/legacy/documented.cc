// Says whether NVIDIA's API reference lists a graph's legacy calls as supported
// with its types and layouts.

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/support.h"
#include "engine/graph/traits.h"
#include "engine/ops/norm.h"

namespace tensorsift {

namespace {

std::vector<const Tensor*> BuffersOf(const Topology& topology) {
  std::vector<const Tensor*> buffers;
  for (const Tensor& tensor : topology.graph().tensors) {
    if (topology.RoleOf(tensor) != Role::kVirtual && !tensor.by_value)
      buffers.push_back(&tensor);
  }
  return buffers;
}

// Whether all the tensors are packed in this order, with the strides that the
// order gives even their axes of size 1.
bool AreAllPacked(const std::vector<const Tensor*>& tensors,
                  AxisOrder (*order)(int rank)) {
  return std::ranges::all_of(tensors, [&](const Tensor* tensor) {
    return LayoutSupport(*tensor, order(tensor->rank())) == Documented::kYes;
  });
}

// Checks what is particular to batch norm, and removes the scale and the
// statistics from `data`.
void AssessLegacyBatchNorm(const Node& node, const Topology& topology,
                           std::vector<const Tensor*>& data, Support& support) {
  const NormParts parts = NormPartsOf(node);
  support.Require(
      parts.scale->type ==
          (parts.x->type == DataType::kF64 ? DataType::kF64 : DataType::kF32),
      "the scale and the statistics are f32, or f64 for f64 data");
  support.Expect(AreAllPacked({parts.scale}, RowMajor) ||
                     AreAllPacked({parts.scale}, ChannelsLast),
                 "the scale and the statistics are packed");
  support.Expect(!node.op->Get("per_activation", false) ||
                     AreAllPacked({parts.x, parts.scale}, RowMajor),
                 "statistics for each activation are listed in NCHW");
  std::erase_if(
      data, [&](const Tensor* tensor) { return tensor->dim != parts.x->dim; });
  const bool fuses = std::ranges::any_of(
      topology.nodes(), [](const Node& n) { return n.op->name == "relu_fwd"; });
  support.Require(
      !fuses || (parts.x->type == DataType::kF16 && parts.x->dim[1] % 4 == 0 &&
                 AreAllPacked(data, ChannelsLast)),
      "a fused ReLU needs f16 in NHWC, with a multiple of 4 "
      "channels");
}

void AssessLegacyOp(const Node& node, Support& support) {
  const Tensor& x = *node.in[0];
  if (node.op->name == "ctc_loss") {
    constexpr int64_t kLongestLabel = 255;
    support.Require(x.type == DataType::kF32, "the CTC loss is f32");
    support.Expect(
        !AnyAbove(node.op->Get("label_lengths", Dims()), kLongestLabel),
        "longer labels than 255 are listed only for some algorithms");
  } else if (node.spec->family == Family::kConv) {
    support.Expect(x.type != DataType::kF64 || AreAllPacked(node.in, RowMajor),
                   "a convolution in f64 is listed for NCHW");
  } else if (node.spec->family == Family::kReduction) {
    support.Expect(node.out[0]->dim != x.dim, "a reduction folds some axis");
  } else if (node.op->name.starts_with("grid_sample")) {
    constexpr int64_t kMostChannels = 1024;
    support.Expect(
        x.dim[1] <= kMostChannels && AreAllPacked(node.in, RowMajor),
        "the sampler is listed for NCHW, with at most 1024 channels");
  } else if (node.in.size() == 2 && IsElementwise(*node.op) && !x.by_value &&
             !node.in[1]->by_value) {
    support.Expect(x.dim == node.out[0]->dim || node.op->name == "add",
                   "only the second operand is broadcast");
  }
}

}  // namespace

void AssessLegacySupport(const Topology& topology, Support& support) {
  support.Cite(kJitSection);
  support.Require(!support.platform().jit_only,
                  "the JIT-only configuration has no legacy calls");
  support.Cite(kLegacyReference);
  std::vector<const Tensor*> data = BuffersOf(topology);
  for (const Node& node : topology.nodes()) {
    if (node.spec->family == Family::kNorm)
      AssessLegacyBatchNorm(node, topology, data, support);
    AssessLegacyOp(node, support);
  }
  const DataType type = data.front()->type;
  for (const Tensor* tensor : data) {
    support.Expect(tensor->type == type &&
                       (type == DataType::kF16 || type == DataType::kF32 ||
                        type == DataType::kF64),
                   "every call is listed for data that is all f16, all f32 or "
                   "all f64");
    support.Expect(tensor->rank() <= 5, "every call is listed up to rank 5");
    support.Expect(tensor->alignment >= kDefaultAlignment,
                   "every call is listed for buffers aligned to 16 bytes");
    support.Require(SpanElements(*tensor) <= INT32_MAX,
                    "a tensor spans fewer than 2^31 elements");
  }
  for (const Node& node : topology.nodes()) {
    support.Expect(
        node.op->compute ==
            (type == DataType::kF64 ? DataType::kF64 : DataType::kF32),
        "every call is listed for arithmetic in f32, or in f64 for f64 data");
  }
  // An RNN's and a grid's layouts are the only ones that their calls express.
  support.Expect(
      topology.Has(Family::kRnn) || AreAllPacked(data, RowMajor) ||
          (data.front()->rank() >= 4 && !topology.Has(Family::kGrid) &&
           AreAllPacked(data, ChannelsLast)),
      "every call is listed for tensors that are all packed NCHW, "
      "or all packed NHWC");
}

}  // namespace tensorsift
