// How the grouped matmul's list of token offsets is interpreted.

#ifndef TENSORSIFT_ENGINE_OPS_MOE_H_
#define TENSORSIFT_ENGINE_OPS_MOE_H_

#include "engine/graph/op_spec.h"

namespace tensorsift {

// Whether the list of each run's first token has one more entry, for the end of
// the last run, as it may from cuDNN 9.28 on. With one expert, any list of two
// or more entries is read that way. Rows past that end are not part of the
// result.
inline bool OffsetsIncludeEnd(const Node& node) {
  const int64_t entries = node.in[2]->dim[0];
  const int64_t experts =
      (node.op->name.ends_with("_bwd") ? node.out[0] : node.in[1])->dim[0];
  return entries > 1 && (experts == 1 || entries % experts != 0);
}

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_OPS_MOE_H_
