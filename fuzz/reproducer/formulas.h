// A generated input as source code, by which a program makes it from its seed.

#ifndef TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_
#define TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_

#include <cstdint>
#include <string>

#include "fuzz/reproducer/dialect.h"
#include "oracle/inputs.h"

namespace tensorsift {

std::string Seed(uint64_t seed);

// The steps that give v, which is element i before it is rounded, in C++ and
// CUDA. Empty when the values have to be listed.
Statements WriteRecipe(const InputRecipe& recipe);

// Such a step, or a call of one of the programs' helpers, in Python.
std::string InPython(const std::string& code);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_REPRODUCER_FORMULAS_H_
