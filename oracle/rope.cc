// The oracle for rotary position embedding (RoPE) and its backward pass, which
// rotate pairs of columns by an angle that depends on the row.

#include "oracle/family.h"
#include "oracle/rope_formulas.h"

namespace tensorsift::oracle {
namespace {

std::vector<Bounds> EvaluateRope(const Evaluation& evaluation) {
  const Dims& dim = evaluation.node.in[0]->dim;
  const int64_t turned = evaluation.node.in[1]->dim[3];
  const int64_t half = turned / 2;
  const Rotation rotation(*evaluation.node.op);
  const Bounds& x = evaluation.In(0);
  Bounds y;
  for (const Bound& element : x) y.push_back(rotation.Scaled(element));
  for (int64_t row = 0; row < std::ssize(x) / dim[3]; ++row) {
    for (int64_t pair = 0; pair < half; ++pair) {
      const int64_t first = (row + 1) * dim[3] - turned + pair;
      const Bound* angle = &evaluation.In(1)[row % dim[2] * turned + pair];
      y[first] = rotation.Rotated(x[first], x[first + half], /*is_first=*/true,
                                  Hull(angle[0], angle[half]));
      y[first + half] =
          rotation.Rotated(x[first + half], x[first], /*is_first=*/false,
                           Hull(angle[half], angle[0]));
    }
  }
  return OneResult(std::move(y));
}

// Copies the first half of each row of angles to its second half, so that both
// columns of a pair have the same angle, as in real models.
void ShapeRopeInputs(const Node& node, const InputDraft& draft) {
  std::vector<double>* angles = draft.Generated(*node.in[1]);
  const int64_t half = node.in[1]->dim[3] / 2;
  for (int64_t i = 0; angles != nullptr && i < std::ssize(*angles); ++i) {
    if (i % (2 * half) >= half) (*angles)[i] = (*angles)[i - half];
  }
}

void CutRope(const CutRequest& wanted, Cut& cut) {
  cut.operands[0].Follow(wanted.box, 3);
  cut.results[0].Follow(wanted.box, 3);
  cut.operands[1].CopyAxis(0, wanted.box, 2);
}

}  // namespace

template <>
FamilyOracle MakeOracle<Family::kRope>() {
  return {.evaluate = EvaluateRope,
          .shape_inputs = ShapeRopeInputs,
          .cut = CutRope,
          .patterns = {Pattern::kPositive}};
}

}  // namespace tensorsift::oracle
