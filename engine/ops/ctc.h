// The labels and lengths of a CTC loss.

#ifndef TENSORSIFT_ENGINE_OPS_CTC_H_
#define TENSORSIFT_ENGINE_OPS_CTC_H_

#include "engine/graph/op_spec.h"

namespace tensorsift {

// The lists of a `ctc_loss` op, with defaults filled in. Class 0 is the blank.
struct CtcLabels {
  explicit CtcLabels(const Node& ctc)
      : labels(ctc.op->Get("labels", Dims())),
        label_lengths(ctc.op->Get("label_lengths", Dims())),
        input_lengths(ctc.op->Get(
            "input_lengths", Dims(label_lengths.size(), ctc.in[0]->dim[0]))) {}

  Dims labels;  // The labels of all sequences, one sequence after another.
  Dims label_lengths;
  Dims input_lengths;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_CTC_H_
