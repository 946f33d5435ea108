// The oracle for the softmax, and the data that it is given.

#include "oracle/host_processor.h"
#include "oracle/softmax_steps.h"

namespace tensorsift::oracle {

namespace {

void ShapeSoftmaxInputs(const Node& node, const InputDraft& draft) {
  constexpr double kHighScale = 64;
  if (node.in.size() == 2) {
    // The backward pass is a formula of y, which need not add up to 1. It only
    // gets the sign that a softmax or its logarithm has.
    const bool is_log = node.op->Get<std::string>("algorithm", "") == "log";
    draft.Edit(node.in[1],
               {InputEdit::Kind::kMagnitude, 0, is_log ? -1 : 0.125});
  } else if (draft.data.pattern == Pattern::kHighLogits) {
    draft.Scale(node.in[0], kHighScale);
  }
}

// A sample's results depend on that sample alone, and over the channels a
// pixel's on that pixel alone.
void CutSoftmax(const CutRequest& wanted, Cut& cut) {
  const Node& node = wanted.node;
  const bool by_pixel = node.op->Get<std::string>("mode", "") != "instance";
  Box frame = Box::Whole(node.in[0]->dim);
  for (int axis = 0; axis < node.in[0]->rank(); ++axis) {
    if (axis == 0 || (by_pixel && axis > 1))
      frame.CopyAxis(axis, wanted.box, axis);
  }
  cut.Follow(frame);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kSoftmax>() {
  return {.evaluate = HostProcessor::Evaluate<EvaluateSoftmax>,
          .shape_inputs = ShapeSoftmaxInputs,
          .cut = CutSoftmax,
          .patterns = {Pattern::kHighLogits, Pattern::kSpecial}};
}

}  // namespace tensorsift::oracle
