// Keeps a small reproducer short, by having it compute inputs from their seeds
// wherever that gives the case's values.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_
#define TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_

#include <string>
#include <vector>

#include "fuzz/reproducer/dialect.h"
#include "oracle/inputs.h"

namespace tensorsift::reproducer {

// Returns the valid case without those long lists of values that its seed
// generates anyway. The case's data stays the same.
Case WithoutGeneratedValues(const Case& test_case);
// Returns the case without any long list of floats, which changes its data. The
// case stays as it is if it would become invalid.
Case WithoutLongLists(const Case& test_case);

// Returns the number with the fewest digits that the type rounds to `value`.
double WithFewestDigits(double value, DataType type);

// Returns an expression for the input's values in row-major order: a formula if
// the recipe gives them, and otherwise a list. Turns on the template's sections
// that the expression needs.
std::string WriteValues(const Tensor& input, const Topology& topology,
                        const oracle::InputRecipe& recipe,
                        const std::vector<double>& values,
                        const Dialect& dialect, TemplateData& sections);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_SEEDED_DATA_H_
