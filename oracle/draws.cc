#include "oracle/draws.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "oracle/bound.h"

namespace tensorsift {

namespace {

double DrawInteger(SplitMix& stream, IntegerRange range) {
  const int64_t drawn =
      stream.Below(2 * range.largest + (range.with_zero ? 1 : 0)) -
      range.largest;
  return static_cast<double>(drawn >= 0 && !range.with_zero ? drawn + 1
                                                            : drawn);
}

double DrawSpecial(SplitMix& stream, const NumberFormat& format) {
  const std::array specials = SpecialValues(format);
  const double special = specials[stream.Below(specials.size())];
  return stream.Below(2) == 0 ? special : -special;
}

// A narrow integer is anything that it can hold. Half of the wide ones lie so
// close to an end of i32 that a sum of narrow products may pass it.
double DrawExtreme(SplitMix& stream, const NumberFormat& format) {
  if (format.storage_bits <= 8)
    return format.lowest +
           static_cast<double>(stream.Below(
               static_cast<int64_t>(format.highest - format.lowest) + 1));
  const auto distance =
      static_cast<double>(stream.Below(int64_t{1} << stream.Below(20)));
  const std::array places = {INT32_MIN + distance, -distance, distance,
                             INT32_MAX - distance};
  return places[stream.Below(places.size())];
}

// 0 where the count differs from one element to the next.
int DrawsPerElement(DataType type, Pattern pattern) {
  if (IsFloat(type)) return pattern == Pattern::kSpecial ? 0 : 1;
  return pattern == Pattern::kExtremes && FormatOf(type).storage_bits > 8 ? 3
                                                                          : 1;
}

}  // namespace

std::array<double, 10> SpecialValues(const NumberFormat& format) {
  const double smallest_normal = std::ldexp(1.0, format.min_exponent);
  return {0.0,
          1.0,
          0.5,
          20.0,
          100.0,
          smallest_normal,
          smallest_normal / 2,
          format.highest,
          format.has_infinity ? HUGE_VAL : format.highest,
          std::numeric_limits<double>::quiet_NaN()};
}

bool Draws::NeedsCheckpoints() const {
  return DrawsPerElement(type, pattern) == 0;
}

double Draws::Next(SplitMix& stream) const {
  if (type == DataType::kBool) return static_cast<double>(stream.Below(2));
  if (!IsFloat(type) && pattern == Pattern::kExtremes)
    return DrawExtreme(stream, FormatOf(type));
  if (!IsFloat(type) || pattern == Pattern::kIntegers ||
      pattern == Pattern::kSparse) {
    const double value = DrawInteger(stream, integers);
    return type == DataType::kU8 || pattern == Pattern::kPositive
               ? std::abs(value)
               : value;
  }
  if (pattern == Pattern::kPositive) return 0.25 + 2 * stream.Unit();
  if (pattern == Pattern::kSpecial && stream.Below(4) == 0)
    return DrawSpecial(stream, FormatOf(type));
  return 4 * stream.Unit() - 2;
}

double Draws::At(int64_t position, const uint64_t* checkpoints) const {
  if (!NeedsCheckpoints()) {
    SplitMix stream =
        SplitMix(seed).After(position * DrawsPerElement(type, pattern));
    return Next(stream);
  }
  SplitMix stream(checkpoints[position / kCheckpointStep]);
  for (int64_t left = position % kCheckpointStep; left > 0; --left)
    Next(stream);
  return Next(stream);
}

double InputEdit::Apply(int64_t position, double value,
                        const uint64_t* table) const {
  const int64_t row = position / columns;
  const int64_t column = position % columns;
  const int64_t matrix_column = row / rows * columns + column;
  switch (kind) {
    case Kind::kFill:
      return a;
    case Kind::kNear:
      return a * (1 + value / 32);
    case Kind::kClamp:
      return std::clamp(value, -a, a);
    case Kind::kMagnitude:
      return a + b * std::abs(value);
    case Kind::kIsPositive:
      return value > 0 ? 1 : 0;
    case Kind::kAlternateSigns:
      return column % 3 == 0 ? -std::abs(value) : std::abs(value);
    case Kind::kOneHot:
      return SplitMix(seed).After(matrix_column).Below(rows) == row % rows ? 1
                                                                           : 0;
    case Kind::kOneInEachColumn:
      return SplitMix(seed + 8 * static_cast<uint64_t>(matrix_column))
                         .Below(rows) == row % rows
                 ? value
                 : 0;
    case Kind::kThinOut:
      return SplitMix(seed).After(position).Below(rows) < kSparseTerms ? value
                                                                       : 0;
    case Kind::kPowerOfTwo:
      return 1 << SplitMix(seed).After(position).Below(3);
    case Kind::kMaskRows:
      break;
  }
  const uint64_t* masked = table + first_entry + 2 * row;
  const auto key = static_cast<uint64_t>(column);
  return key >= masked[0] && key < masked[1] ? -HUGE_VAL : value;
}

double Settled(double value, DataType type) {
  const NumberFormat& format = FormatOf(type);
  if (std::isnan(value) && !format.has_nan()) value = 0;
  if (std::isfinite(value) || !format.has_infinity)
    value = std::clamp(value, format.lowest, format.highest);
  return RoundTo(value, format);
}

double ValueAt(const Draws& draws, std::span<const InputEdit> edits,
               const uint64_t* table, int64_t position) {
  double value = draws.At(position, table + draws.first_checkpoint);
  for (const InputEdit& edit : edits)
    value = edit.Apply(position, value, table);
  return Settled(value, draws.type);
}

}  // namespace tensorsift
