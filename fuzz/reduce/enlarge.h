// Grows a reduced case back to a size that programs use, so that a report can
// show that its bug is not one of tiny tensors alone.

#ifndef TENSORSIFT_FUZZ_REDUCE_ENLARGE_H_
#define TENSORSIFT_FUZZ_REDUCE_ENLARGE_H_

#include <vector>

#include "engine/graph/case.h"

namespace tensorsift::reduce {

// Returns valid cases with the notable traits of the valid `reduced` and larger
// tensors, the largest first. The list is empty if the case is not small.
std::vector<Case> Enlargements(const Case& reduced);

}  // namespace tensorsift::reduce

#endif  // TENSORSIFT_FUZZ_REDUCE_ENLARGE_H_
