// Gives a case data that a short script can list: in each input, a few values
// that repeat through its memory.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_PLAIN_DATA_H_
#define TENSORSIFT_FUZZ_REPRODUCER_PLAIN_DATA_H_

#include <optional>
#include <vector>

#include "engine/graph/case.h"

namespace tensorsift::reproducer {

// Returns the value with which the script fills outputs and gaps.
double PoisonOf(DataType type);

// Returns the shortest list that, repeated through the tensor's memory, gives
// it these values in row-major order. A place that only gaps have holds the
// poison. Returns nothing if the list would be long.
std::optional<std::vector<double>> RepeatingValuesOf(
    const Tensor& tensor, const std::vector<double>& values);

// Returns the valid case with its first few values repeated through each input
// that holds data. Lengths, scalars and the like keep their values.
Case WithRepeatingValues(const Case& test_case);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_PLAIN_DATA_H_
