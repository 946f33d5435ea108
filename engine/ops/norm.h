// Identifies the tensors of the normalisation ops, each of which takes them in
// a different order.

#ifndef TENSORSIFT_ENGINE_OPS_NORM_H_
#define TENSORSIFT_ENGINE_OPS_NORM_H_

#include "engine/graph/op_spec.h"

namespace tensorsift {

// A norm's inputs by meaning, whatever their positions. An input that the op
// lacks is null.
struct NormParts {
  const Tensor* x = nullptr;  // The data, or for bn_finalize its sums.
  const Tensor* dy = nullptr;
  const Tensor* scale = nullptr;
  const Tensor* bias = nullptr;
  const Tensor* epsilon = nullptr;
  const Tensor* mean = nullptr;
  // The inverse of the standard deviation. In a batchnorm_inference that has an
  // epsilon, this input is the variance itself.
  const Tensor* inv_variance = nullptr;
  const Tensor* squares = nullptr;
  const Tensor* count = nullptr;
};
NormParts NormPartsOf(const Node& node);

// The meaning of each of an op's inputs and outputs, as one letter a tensor: d
// for dy, x for the data, s for scale, b for bias, e for epsilon, m for mean, i
// for inv_variance, q for the sum of squares and n for the count. An output has
// the shape that its letter has as an input.
struct NormLetters {
  absl::string_view in;
  absl::string_view out;
};
NormLetters NormLettersOf(const std::string& op);
// Returns the NormLetters letter that gives the shape of the optional input or
// result with this attribute name.
char NormLetterOf(const std::string& attribute);

// Returns the shape of x, with 1 on each axis that is normalised over. The
// node's tensors must all have the same rank.
Dims StatisticsShape(const Node& node);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_NORM_H_
