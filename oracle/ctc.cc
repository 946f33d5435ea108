// The oracle for the CTC loss, and the scores that it is given.

#include "oracle/ctc_steps.h"
#include "oracle/host_processor.h"

namespace tensorsift::oracle {

namespace {

// The error of a path's logarithm grows with its magnitude, so the scores are
// small. The pattern `high_logits` makes some labels very unlikely instead.
void ShapeCtcInputs(const Node& node, const InputDraft& draft) {
  constexpr double kHighScale = 64;
  if (draft.data.pattern != Pattern::kSpecial)
    draft.DrawAs(node.in[0], Draws::Kind::kUniform);
  if (draft.data.pattern == Pattern::kHighLogits)
    draft.Scale(node.in[0], kHighScale);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kCtc>() {
  return {.evaluate = HostProcessor::Evaluate<EvaluateCtc>,
          .shape_inputs = ShapeCtcInputs,
          .patterns = {Pattern::kHighLogits}};
}

}  // namespace tensorsift::oracle
