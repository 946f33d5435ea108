// Any element of a generated input from its row-major position. Stored cases
// depend on every bit of it. The GPU compiles this too.

#ifndef TENSORSIFT_ORACLE_DRAWS_H_
#define TENSORSIFT_ORACLE_DRAWS_H_

#include <array>
#include <cstdint>
#include <span>

#include "engine/graph/case.h"
#include "oracle/random.h"

namespace tensorsift {

// So many terms of 1 and -1 add up exactly even in bf16.
inline constexpr int64_t kSparseTerms = 256;

struct IntegerRange {
  int64_t largest;
  bool with_zero;
};

// What the pattern `special` draws from, with either sign.
std::array<double, 10> SpecialValues(const NumberFormat& format);

// A tensor's values before any op has fitted them.
struct Draws {
  static constexpr int64_t kCheckpointStep = 128;

  DataType type = DataType::kF32;
  Pattern pattern = Pattern::kIntegers;
  IntegerRange integers = {1, true};
  uint64_t seed = 0;
  int64_t first_checkpoint = 0;  // In the recipe's table.

  double Next(SplitMix& stream) const;
  // Whether elements take different numbers of draws. `At` then needs the
  // stream's state at every kCheckpointStep-th element.
  bool NeedsCheckpoints() const;
  double At(int64_t position, const uint64_t* checkpoints) const;
};

// One step in fitting values to an op. It sees the tensor as matrices of
// `rows` by `columns`.
struct InputEdit {
  enum class Kind : uint8_t {
    kFill,             // a
    kNear,             // Within a sixteenth of a.
    kClamp,            // To the range from -a to a.
    kMagnitude,        // a + b |value|
    kIsPositive,       // 1 or 0.
    kAlternateSigns,   // Every third column is negative.
    kOneHot,           // One 1 in each column.
    kOneInEachColumn,  // One value in each column stays.
    kThinOut,          // kSparseTerms in `rows` stay.
    kPowerOfTwo,       // 1, 2 or 4.
    // Minus infinity between the two columns that the table has for each row.
    kMaskRows,
  };

  Kind kind;
  double a = 0;
  double b = 0;
  int64_t rows = 1;
  int64_t columns = 1;
  uint64_t seed = 0;
  int64_t first_entry = 0;  // In the recipe's table.

  double Apply(int64_t position, double value, const uint64_t* table) const;
};

// The nearest value that a tensor of this type can really hold.
double Settled(double value, DataType type);

// Drawn, edited and settled.
double ValueAt(const Draws& draws, std::span<const InputEdit> edits,
               const uint64_t* table, int64_t position);

}  // namespace tensorsift

#endif  // TENSORSIFT_ORACLE_DRAWS_H_
