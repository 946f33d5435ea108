// Chooses the reproducers for a failure, and tells each what to look for.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_OF_FAILURE_H_
#define TENSORSIFT_FUZZ_REPRODUCER_OF_FAILURE_H_

#include <map>
#include <string>

#include "engine/graph/executor.h"
#include "fuzz/judge/outcome.h"
#include "fuzz/reproducer/reproducer.h"

namespace tensorsift::reproducer {

// Returns a program that reproduces a failure on cuDNN. `checks` is passed on
// to WriteReproducer.
absl::StatusOr<std::string> ReproducerOf(const judge::Failure& failure,
                                         const Environment& environment,
                                         cudnn::Language language,
                                         std::string* checks = nullptr);

// Returns each reproducer that suits the failure's library, by the name of its
// file. An error says why that reproducer cannot be written.
std::map<std::string, absl::StatusOr<std::string>> ReproducersOf(
    const judge::Failure& failure, const Environment& environment);

// Returns whether the PyTorch reproducer would notice the failure if PyTorch
// ran the same plan. It has no guard pages, runs once, has a wide tolerance,
// and draws other data for a large input.
bool TorchReproducerCanSee(const judge::Failure& failure);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_OF_FAILURE_H_
