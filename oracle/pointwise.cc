// The oracle for pointwise ops. It chooses an op's formula from its name and
// attributes, and applies that to each element of the broadcast operands.

#include "engine/ops/pointwise.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "oracle/family.h"
#include "oracle/indexing.h"
#include "oracle/pointwise_formulas.h"

namespace tensorsift::oracle {
namespace {

double AsFloat(double value) { return static_cast<float>(value); }

// Evaluates gen_index, which gives each element its index along one axis.
Bounds Indices(const Node& node) {
  const Dims& shape = node.out[0]->dim;
  Dims along(shape.size());
  along[node.op->Get<int64_t>("axis", 0)] = 1;
  Bounds indices;
  for (int64_t index : Offsets(shape, along)) {
    indices.push_back(RoundedOutward(Bound::Exactly(static_cast<double>(index)),
                                     FormatOf(node.op->compute)));
  }
  return indices;
}

std::vector<Bounds> EvaluatePointwise(const Evaluation& evaluation) {
  const Node& node = evaluation.node;
  const Op& op = *node.op;
  if (op.name == "gen_index") return {Indices(node)};
  const PointwiseFormula formula = FormulaOf(node, evaluation.numerics);

  std::vector<std::vector<int64_t>> sources;
  sources.reserve(node.in.size());
  for (const Tensor* tensor : node.in)
    sources.push_back(BroadcastIndices(tensor->dim, node.out[0]->dim));
  Bounds result(sources[0].size());
  for (size_t i = 0; i < result.size(); ++i) {
    PointwiseOperands operands;
    for (int j = 0; j < std::ssize(sources); ++j)
      operands[j] = evaluation.In(j)[sources[j][i]];
    result[i] = formula(operands);
  }
  return OneResult(std::move(result));
}

void CutPointwise(const CutRequest& wanted, Cut& cut) {
  Box frame = wanted.box;
  if (const auto* axis = wanted.node.op->Find<int64_t>("axis"))
    frame.Set(*axis, 0, frame.end(*axis));
  cut.Follow(frame);
}

}  // namespace

PointwiseFormula FormulaOf(const Node& node, const Numerics& numerics) {
  const Op& op = *node.op;
  using Kind = PointwiseFormula::Kind;
  // A logical op that computes in bool only tests its operands for zero, so
  // they are not converted to bool first.
  const bool converts = op.compute != DataType::kBool ||
                        ArithmeticOf(op.name) != Arithmetic::kLogic;
  const NumberFormat& compute = FormatOf(op.compute);
  // A function of several steps rounds at each of them, which is noticeable in
  // a compute type of 16 bits or fewer.
  const bool coarse = compute.precision > 0 && compute.storage_bits <= 16 &&
                      ArithmeticOf(op.name) == Arithmetic::kReal;
  // If the op has no upper clip, cuDNN's frontend sets it to the largest f32,
  // or to the largest f64 when the op computes in f64.
  const double upper_clip =
      op.compute == DataType::kF64 && !op.attributes.contains("upper_clip")
          ? DBL_MAX
          : AsFloat(op.Get<double>("upper_clip", FLT_MAX));
  PointwiseFormula formula{
      .operands = static_cast<int>(op.in.size()),
      .operand_type = converts ? op.compute : DataType::kF32,
      .compute = op.compute,
      .activation = {AsFloat(op.Get("lower_clip", 0.0)), upper_clip,
                     AsFloat(op.Get("lower_clip_slope", 0.0)),
                     AsFloat(op.Get("alpha", 1.0)),
                     AsFloat(op.Get("beta", 1.0))},
      .step_error = coarse ? std::ldexp(16.0, -compute.precision) : 0};
  // A legacy call that sums with atomic operations starts from beta times the
  // output, so each term is rounded at that magnitude too. With more terms than
  // this, the sum's own bound covers that.
  constexpr double kFewTerms = 32;
  const Tensor& result = *node.out[0];
  if (numerics.narrows_sums && op.name == "add" && !result.overwrites.empty() &&
      IsFloat(result.type))
    formula.regrouping_error = kFewTerms * RoundingErrorOf(result.type);
  if (numerics.regroups_terms && op.name == "add" && IsFloat(op.compute))
    formula.regrouping_error += 2 * RoundingErrorOf(op.compute);
  const auto is_among = [&](const auto& modes) {
    const auto found = std::ranges::find_if(
        modes, [&](const auto& entry) { return entry.mode == op.name; });
    formula.index = static_cast<int>(found - modes.begin());
    return found != modes.end();
  };
  if (is_among(UnaryFunctions())) {
    formula.kind = op.in.size() == 1 ? Kind::kUnary : Kind::kBackward;
  } else if (is_among(BinaryModes())) {
    formula.kind = Kind::kBinary;
  } else if (op.name == "add_square") {
    formula.kind = Kind::kAddSquare;
  } else {
    formula.kind = op.name == "logical_not" ? Kind::kNot : Kind::kSelect;
  }
  return formula;
}

template <>
FamilyOracle MakeOracle<Family::kPointwise>() {
  return {.evaluate = EvaluatePointwise, .cut = CutPointwise};
}

}  // namespace tensorsift::oracle
