// The mutator that all libFuzzer targets share, for a target that wraps it in
// its own.

#ifndef TENSORSIFT_FUZZ_TARGETS_HOOKS_H_
#define TENSORSIFT_FUZZ_TARGETS_HOOKS_H_

#include <cstddef>
#include <cstdint>

namespace tensorsift::targets {

// Replaces the case in `data` with a mutated or new one, and returns its size.
// The parameters are those of LLVMFuzzerCustomMutator.
size_t MutateCase(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace tensorsift::targets

#endif  // TENSORSIFT_FUZZ_TARGETS_HOOKS_H_
