// The sizes and the tensors of a recurrent network. docs/ops.md gives the shape
// of each tensor.

#ifndef TENSORSIFT_ENGINE_OPS_RNN_H_
#define TENSORSIFT_ENGINE_OPS_RNN_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/family.h"

namespace tensorsift {

enum class RnnCell : uint8_t { kLstm, kGru, kRelu, kTanh };
constexpr auto EnumNames(RnnCell /*unused*/) {
  return std::to_array<absl::string_view>({"lstm", "gru", "relu", "tanh"});
}

// The sizes of an `rnn` op, as its operands and attributes imply them.
struct RnnSizes {
  RnnSizes() = default;
  // The op's tensors must have rank 3 and positive sizes.
  explicit RnnSizes(const Node& rnn);

  // cuDNN calls one direction of one layer a pseudo-layer.
  int64_t pseudo_layers() const { return layers * directions; }
  // Returns the number of values that a layer reads at each step.
  int64_t InputsOf(int64_t layer) const {
    return layer == 0 ? inputs : directions * outputs;
  }
  int64_t LengthOf(int64_t sequence) const {
    return lengths.empty() ? steps : lengths[sequence];
  }
  // Returns the shape of x or y, which has `width` values at each step.
  Dims SequenceShape(int64_t width) const;
  // Returns the multiplications of the forward pass for one step of one
  // sequence.
  int64_t WorkOfOneRow() const;
  void SetCell(RnnCell kind);

  RnnCell cell = RnnCell::kTanh;
  int64_t gates = 1;  // The number of gates that the cell has.
  // Whether x and y hold only the steps that each sequence has.
  bool packed = false;
  Dims lengths;  // Empty if every sequence has all the steps.
  int64_t steps = 1;
  int64_t batch = 1;
  int64_t inputs = 1;
  int64_t hidden = 1;  // The number of cells in a pseudo-layer.
  // The size of a pseudo-layer's state, after any projection.
  int64_t outputs = 1;
  int64_t directions = 1;
  int64_t layers = 1;
};

// The names of an RNN's weights and initial states. The gradient of each is the
// result of `rnn_backward` that has a "d" before that name.
inline constexpr auto kRnnOperands = std::to_array<const char*>(
    {"w_input", "w_hidden", "w_deeper", "w_projection", "input_bias",
     "hidden_bias", "hx", "cx"});

// Returns the operand of an `rnn` op with one of these names, or null if the op
// lacks it.
const Tensor* RnnOperand(const Node& rnn, const std::string& name);
// Returns the shape that the operand with one of these names must have.
Dims RnnOperandShape(const RnnSizes& sizes, const std::string& name);

// The family's FamilySpec::fit_operands, drop_attribute and simplifications.
// The sizes come from x, the first axis of w_input, the first and last axes of
// w_hidden, and the last axis of w_projection.
void FitRnnOperands(Graph& graph, const Node& node);
void DropRnnAttribute(Graph& graph, Op& op, const std::string& name);
std::vector<OpEdit> RnnSimplifications();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_RNN_H_
