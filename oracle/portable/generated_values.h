// Computes any element of a generated input from a seed and the element's
// row-major position. Stored cases depend on every bit of the result.
// Reproducers hold this text, so it must keep to the limits that split_mix.h
// lists.

#ifndef TENSORSIFT_ORACLE_PORTABLE_GENERATED_VALUES_H_
#define TENSORSIFT_ORACLE_PORTABLE_GENERATED_VALUES_H_

#include <math.h>
#include <stdint.h>

#include "oracle/portable/number_bits.h"
#include "oracle/portable/split_mix.h"

namespace tensorsift::oracle {

// The number of terms that the pattern `sparse` leaves in a sum. This many
// terms of 1 and -1 add up exactly even in bf16.
constexpr int64_t kSparseTerms = 256;

// The integers from -largest to largest, with or without 0.
struct IntegerRange {
  int64_t largest;
  bool with_zero;
};

// Returns one of the kSpecialValues magnitudes of the pattern `special`.
constexpr int kSpecialValues = 10;
inline double SpecialValue(int64_t index, const NumberFormat& format) {
  const double smallest_normal = TwoToThe(format.min_exponent);
  const double values[kSpecialValues] = {
      0,
      1,
      0.5,
      20,
      100,
      smallest_normal,
      smallest_normal / 2,
      format.highest,
      format.has_infinity ? INFINITY : format.highest,
      NAN};
  return values[index];
}

// The random values of one tensor, before any InputEdit fits them to an op.
struct Draws {
  enum class Kind : uint8_t {
    kIntegers,    // The integers of `integers`.
    kMagnitudes,  // The absolute values of those integers.
    kWholeRange,  // Any integer that the format holds.
    // Integers near 0, or so near an end of i32 that a sum of narrow products
    // may pass that end.
    kExtremes,
    kUniform,   // Fractions from -2 to 2.
    kPositive,  // Fractions from 0.25 to 2.25.
    kSpecial,   // As kUniform, but a quarter are SpecialValues of either sign.
  };
  static constexpr int64_t kCheckpointStep = 128;

  Kind kind;
  NumberFormat format;
  IntegerRange integers;
  uint64_t seed;
  int64_t first_checkpoint = 0;  // An index into the recipe's table.

  // Draws the next element from a stream that began at `seed`.
  double Next(SplitMix& stream) const {
    if (kind == Kind::kIntegers || kind == Kind::kMagnitudes) {
      int64_t value = stream.Below(2 * integers.largest + integers.with_zero) -
                      integers.largest;
      if (value >= 0 && !integers.with_zero) ++value;
      return kind == Kind::kMagnitudes && value < 0 ? -value : value;
    }
    if (kind == Kind::kWholeRange)
      return format.lowest + stream.Below(format.highest - format.lowest + 1);
    if (kind == Kind::kExtremes) {
      const double distance = stream.Below(int64_t{1} << stream.Below(20));
      const double places[] = {distance - 0x1p31, -distance, distance,
                               0x1p31 - 1 - distance};
      return places[stream.Below(4)];
    }
    if (kind == Kind::kPositive) return 0.25 + 2 * stream.Unit();
    if (kind == Kind::kSpecial && stream.Below(4) == 0) {
      const double special = SpecialValue(stream.Below(kSpecialValues), format);
      return stream.Below(2) == 0 ? special : -special;
    }
    return 4 * stream.Unit() - 2;
  }

  // Whether elements take different numbers of draws. `At` then needs the
  // stream's state at every kCheckpointStep-th element.
  bool NeedsCheckpoints() const { return kind == Kind::kSpecial; }

  // Returns the element at a row-major position.
  double At(int64_t position, const uint64_t* checkpoints = nullptr) const {
    if (!NeedsCheckpoints()) {
      const int draws_per_element = kind == Kind::kExtremes ? 3 : 1;
      SplitMix stream = SplitMix(seed).After(position * draws_per_element);
      return Next(stream);
    }
    SplitMix stream(checkpoints[position / kCheckpointStep]);
    for (int64_t left = position % kCheckpointStep; left > 0; --left)
      Next(stream);
    return Next(stream);
  }
};

// One change to every drawn value of a tensor, which makes the values suit an
// op. The edit sees the tensor as a list of matrices of `rows` by `columns`.
struct InputEdit {
  enum class Kind : uint8_t {
    kFill,             // Gives `a`.
    kNear,             // Gives a * (1 + value / 32).
    kClamp,            // Clamps the value to the range from -a to a.
    kMagnitude,        // Gives a + b * |value|.
    kIsPositive,       // Gives 1 for a positive value, and otherwise 0.
    kAlternateSigns,   // Makes every third column negative, the rest positive.
    kOneHot,           // Puts one 1 in each column, and 0 elsewhere.
    kOneInEachColumn,  // Keeps one value in each column, and zeroes the rest.
    kThinOut,          // Keeps a value with a chance of kSparseTerms in `rows`.
    kPowerOfTwo,       // Gives 1, 2 or 4 at random.
    // Gives minus infinity in one range of columns of each row. The recipe's
    // table has the begin and the end of each range.
    kMaskRows,
    // Gives a * value on every `rows`-th diagonal, and 0 elsewhere.
    kBanded,
  };

  Kind kind;
  double a = 0;
  double b = 0;
  int64_t rows = 1;
  int64_t columns = 1;
  uint64_t seed = 0;
  int64_t first_entry = 0;  // An index into the recipe's table.

  // Returns the edited value of the element at a row-major position.
  double Apply(int64_t position, double value,
               const uint64_t* table = nullptr) const {
    const int64_t row = position / columns;
    const int64_t column = position % columns;
    const uint64_t matrix_column = row / rows * columns + column;
    switch (kind) {
      case Kind::kFill:
        return a;
      case Kind::kNear:
        return a * (1 + value / 32);
      case Kind::kClamp:
        return value < -a ? -a : (value > a ? a : value);
      case Kind::kMagnitude:
        return a + b * fabs(value);
      case Kind::kIsPositive:
        return value > 0;
      case Kind::kAlternateSigns:
        return column % 3 == 0 ? -fabs(value) : fabs(value);
      case Kind::kOneHot:
        return SplitMix(seed).After(matrix_column).Below(rows) == row % rows;
      case Kind::kOneInEachColumn:
        return SplitMix(seed + 8 * matrix_column).Below(rows) == row % rows
                   ? value
                   : 0;
      case Kind::kThinOut:
        return SplitMix(seed).After(position).Below(rows) < kSparseTerms ? value
                                                                         : 0;
      case Kind::kPowerOfTwo:
        return 1 << SplitMix(seed).After(position).Below(3);
      case Kind::kBanded:
        return (row + column) % rows == 0 ? a * value : 0;
      case Kind::kMaskRows:
        break;
    }
    const uint64_t* masked = table + first_entry + 2 * row;
    const auto key = static_cast<uint64_t>(column);
    return key >= masked[0] && key < masked[1] ? -INFINITY : value;
  }
};

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_PORTABLE_GENERATED_VALUES_H_
