// Fills in what a log does not say about a graph, so that it becomes a valid
// case.

#ifndef TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_
#define TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_

#include "fuzz/import/imported.h"

namespace tensorsift::importer {

// Infers the shapes and strides that are missing, since the frontend logs a
// graph before it infers them. No log has the contents of tensors, so each
// scalar input without a value is noted in `assumed_values`. Fails unless the
// resulting graph is valid.
absl::Status Complete(Imported& imported);

}  // namespace tensorsift::importer

#endif  // TENSORSIFT_FUZZ_IMPORT_COMPLETION_H_
