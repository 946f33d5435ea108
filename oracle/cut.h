#ifndef TENSORSIFT_ORACLE_CUT_H_
#define TENSORSIFT_ORACLE_CUT_H_

#include <map>
#include <string>
#include <vector>

#include "engine/graph/op_spec.h"
#include "oracle/box.h"

namespace tensorsift {

// A smaller op that gives a box of one result of a large one, from boxes of its
// operands. Its other results may mean nothing.
struct Cut {
  // At first it is the whole op.
  explicit Cut(const Node& node);

  // Every tensor follows the frame.
  void Follow(const Box& frame);
  // For a convolution or a pooling, whose x and y have been given their boxes:
  // narrows the one that is read to the pixels that the other meets, and moves
  // the padding to match.
  void FitWindow(const Node& node, const Dims& taps, Box& x, Box& y,
                 bool reads_y);

  // The op alone. Its tensors are the operands and then the results, which are
  // all outputs.
  Graph AsGraph(const Node& node) const;

  Op op;
  std::vector<Box> operands;  // As OperandsOf lists them.
  std::vector<Box> results;
  std::map<std::string, std::vector<double>>
      values;  // Of attached tensors, by attribute.
};

// Node::in and then Node::attached. The oracle has no use for ragged offsets.
std::vector<const Tensor*> OperandsOf(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_CUT_H_
