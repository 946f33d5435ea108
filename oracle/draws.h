// Generated input values in terms of a case's data types and patterns. The
// reference's GPU kernels compile these functions too.

#ifndef TENSORSIFT_ORACLE_DRAWS_H_
#define TENSORSIFT_ORACLE_DRAWS_H_

#include <cstdint>
#include <span>

#include "engine/graph/case.h"
#include "oracle/portable/generated_values.h"  // IWYU pragma: export
#include "oracle/random.h"

namespace tensorsift::oracle {

// Returns the distribution that the pattern gives to a tensor of the type.
Draws::Kind DistributionOf(DataType type, Pattern pattern);

// Returns the nearest value that a tensor of the type can hold.
double Settled(double value, DataType type);

// Returns the element at a row-major position: drawn, edited, and rounded to
// its format. `table` holds the checkpoints and masks that those steps read.
double ValueAt(const Draws& draws, std::span<const InputEdit> edits,
               const uint64_t* table, int64_t position);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_DRAWS_H_
