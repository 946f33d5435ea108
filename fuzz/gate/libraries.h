// Tells builds of cuDNN apart, and checks that two runs can be compared.

#ifndef TENSORSIFT_FUZZ_GATE_LIBRARIES_H_
#define TENSORSIFT_FUZZ_GATE_LIBRARIES_H_

#include <string>

#include <absl/status/status.h>

#include "engine/graph/executor.h"
#include "fuzz/system/files.h"

namespace tensorsift::gate {

// Returns a hash of the file's bytes, which is 0 if it cannot be read.
uint64_t HashOfContent(const sys::Path& file);

// Whether both environments load the same build of cuDNN, from one folder or
// from identical copies.
bool IsSameLibrary(const Environment& a, const Environment& b);

// Returns text that identifies the build of cuDNN by its version and the
// contents of its files, whatever the host or the folder.
std::string FingerprintOf(const Environment& environment);

// Fails if the runs differ in more than the release of cuDNN: in the GPU, in
// the GPU profile, or in that only one of them is JIT-only.
absl::Status CheckComparable(const Environment& baseline,
                             const Environment& candidate);

}  // namespace tensorsift::gate

#endif  // TENSORSIFT_FUZZ_GATE_LIBRARIES_H_
