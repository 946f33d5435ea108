#include "engine/cudnn/lowering.h"

namespace tensorsift {

namespace {

fe::graph::Slice_attributes SliceAttributes(const Op& op) {
  const Dims start = op.Get("start", Dims());
  const Dims limit = op.Get("limit", Dims());
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (size_t axis = 0; axis < std::min(start.size(), limit.size()); ++axis)
    ranges.emplace_back(start[axis], limit[axis]);
  fe::graph::Slice_attributes attributes;
  attributes.set_slices(ranges);
  if (const auto* step = op.Find<Dims>("step")) attributes.set_strides(*step);
  return attributes;
}

}  // namespace

void LowerMovement(const Node& node, Lowering& lowering) {
  const Op& op = *node.op;
  const std::vector<FeTensor> in = lowering.Operands(node);
  fe::graph::Graph& target = lowering.target();
  FeTensor result;
  if (op.name == "reshape") {
    fe::graph::Reshape_attributes attributes;
    if (op.Get("logical", false))
      attributes.set_reshape_mode(fe::ReshapeMode_t::LOGICAL);
    result = target.reshape(in[0], lowering.Finish(attributes, node));
  } else if (op.name == "slice") {
    result = target.slice(in[0], lowering.Finish(SliceAttributes(op), node));
  } else if (op.name == "concatenate") {
    fe::graph::Concatenate_attributes attributes;
    attributes.set_axis(op.Get<int64_t>("axis", 0));
    if (const auto* in_place = op.Find<int64_t>("in_place"))
      attributes.set_in_place_index(*in_place);
    result = target.concatenate(in, lowering.Finish(attributes, node));
  } else {
    result = target.transpose(
        in[0],
        lowering.Finish(fe::graph::Transpose_attributes().set_permutation(
                            op.Get("permutation", Dims())),
                        node));
  }
  lowering.Define(*node.out[0], result);
}

}  // namespace tensorsift
