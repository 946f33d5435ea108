// Defines Cut, which reduces one op of a large graph to a size that the Eigen
// oracle can evaluate.

#ifndef TENSORSIFT_ORACLE_CUT_H_
#define TENSORSIFT_ORACLE_CUT_H_

#include <map>
#include <string>
#include <vector>

#include "engine/graph/op_spec.h"
#include "oracle/box.h"

namespace tensorsift::oracle {

// A smaller version of a large op. From boxes of the op's operands it computes
// a box of one of its results. The cut's other results may be meaningless.
struct Cut {
  // Starts as the whole op, with boxes that cover each tensor entirely.
  explicit Cut(const Node& node);

  // Restricts every operand and result to the ranges of `frame`, except on the
  // axes over which it is broadcast.
  void Follow(const Box& frame);
  // For a convolution or a pooling with a window of size `taps`, shrinks the
  // input's box to the pixels that the result's box depends on, and adjusts the
  // op's padding to match. The input is `x`, or `y` if `reads_y` is set.
  void FitWindow(const Node& node, const Dims& taps, Box& x, Box& y,
                 bool reads_y);

  // Returns a graph that holds only the smaller op. Its tensors are the
  // operands and then the results, and all results are outputs.
  Graph AsGraph(const Node& node) const;

  Op op;
  std::vector<Box> operands;  // In the order of OperandsOf.
  std::vector<Box> results;
  // Values that replace those of attached tensors, such as sequence lengths, by
  // the name of the attribute.
  std::map<std::string, std::vector<double>> values;
};

// Returns the tensors of Node::in and then those of Node::attached. Ragged
// offsets are left out, as the oracle does not read them.
std::vector<const Tensor*> OperandsOf(const Node& node);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_CUT_H_
