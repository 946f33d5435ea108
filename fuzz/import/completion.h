#ifndef TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_
#define TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_

#include "fuzz/import/imported.h"

namespace tensorsift {

// The frontend logs a graph before it infers shapes and strides, and no log has
// the contents of tensors. This fills in the first, notes where the second
// matter, and fails unless the result is valid.
absl::Status Complete(Imported& imported);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_
