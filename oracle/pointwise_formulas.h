// Computes the bound of one element of a pointwise op from the bounds of its
// operands. This header is also compiled for the GPU.

#ifndef TENSORSIFT_ORACLE_POINTWISE_FORMULAS_H_
#define TENSORSIFT_ORACLE_POINTWISE_FORMULAS_H_

#include <array>
#include <cstdint>
#include <span>

#include <absl/strings/string_view.h>

#include "engine/graph/op_spec.h"
#include "oracle/bound.h"
#include "oracle/unary.h"

namespace tensorsift::oracle {

// The name of a pointwise op with two operands, and the function that gives its
// bound.
struct BinaryMode {
  absl::string_view mode;
  Bound (*apply)(const Bound&, const Bound&);
};

std::span<const BinaryMode> BinaryModes();

using PointwiseOperands = std::array<Bound, 3>;

// All that is needed to evaluate a pointwise op on one element. The struct is
// copied to the GPU, so it names its function by an index and not a pointer.
struct PointwiseFormula {
  enum class Kind : uint8_t {
    kUnary,
    // An activation's backward op, whose operands are the incoming gradient and
    // the forward pass's input.
    kBackward,
    kBinary,
    kNot,
    kSelect,
    kAddSquare
  };

  Kind kind = Kind::kUnary;
  int index = 0;  // The function's index in UnaryFunctions() or BinaryModes().
  int operands = 0;
  DataType operand_type = DataType::kF32;
  DataType compute = DataType::kF32;
  Activation activation{};
  // The extra error, both relative and absolute, of a unary function that is
  // evaluated in a compute type of 16 bits or fewer.
  double step_error = 0;
  // The error of an addition, relative to its operands' magnitudes, if the plan
  // may add the terms of its operands in another order.
  double regrouping_error = 0;

  Bound operator()(PointwiseOperands in) const;
};

// Returns the formula of any pointwise op except gen_index, for a plan with
// these numerical notes.
PointwiseFormula FormulaOf(const Node& node, const Numerics& numerics);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_POINTWISE_FORMULAS_H_
