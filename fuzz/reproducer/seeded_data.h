// The data of a program that makes its inputs on the host, from their seeds.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_
#define TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_

#include <string>
#include <vector>

#include "fuzz/reproducer/dialect.h"
#include "oracle/inputs.h"

namespace tensorsift {

// The same valid case, without the long lists of values that its seed gives
// anyway.
Case WithoutGeneratedValues(const Case& test_case);
// Without any long list of floats, which changes its data.
Case WithoutLongLists(const Case& test_case);

// Code for a list of the input's values in row-major order: a formula if the
// recipe gives them, and else the values themselves.
std::string WriteValues(const Tensor& input, const Topology& topology,
                        const InputRecipe& recipe,
                        const std::vector<double>& values,
                        const Dialect& dialect, Features& features);

// Code for a list with the offset of each element, which is empty where strides
// give them.
std::string WriteOffsets(const Tensor& tensor, const Topology& topology,
                         const Dialect& dialect, Features& features);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_
