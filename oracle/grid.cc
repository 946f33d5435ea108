// The oracle for the affine grid and for sampling, and the coordinates that it
// is given.

#include "oracle/grid_steps.h"
#include "oracle/host_processor.h"

namespace tensorsift::oracle {

namespace {

// The coordinates cover the image and a margin around it. Integers would hit
// only its centre and its corners.
void ShapeGridInputs(const Node& node, const InputDraft& draft) {
  if (node.in.size() == 1) return;
  if (draft.data.pattern != Pattern::kSpecial)
    draft.DrawAs(node.in.back(), Draws::Kind::kUniform);
  draft.Scale(node.in.back(), 0.625);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kGrid>() {
  return {.evaluate = HostProcessor::Evaluate<EvaluateGrid>,
          .shape_inputs = ShapeGridInputs};
}

}  // namespace tensorsift::oracle
