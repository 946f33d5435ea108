// Prints the recipe of a generated input as source code, from which a
// reproducer computes the input's values.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_

#include <string>

#include "fuzz/reproducer/dialect.h"
#include "oracle/inputs.h"

namespace tensorsift::reproducer {

// These return C++ initializers for the structs, whose definitions the C++ and
// CUDA reproducers share with the harness.
std::string Initializer(const NumberFormat& format);
std::string Initializer(const oracle::Draws& draws);
Statements Initializers(const std::vector<oracle::InputEdit>& edits);

// Returns an expression for the list of the recipe's first `count` values,
// before they are rounded to their type, and turns on the template's sections
// that it needs. Returns "" if Python has no expression for the recipe.
std::string WriteGenerator(const oracle::InputRecipe& recipe, int64_t count,
                           cudnn::Language language, TemplateData& sections);

}  // namespace tensorsift::reproducer

#endif  // TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_
