// Chooses the distribution of a generated input, and rounds its values.

#include "oracle/draws.h"

#include "oracle/bound.h"

namespace tensorsift::oracle {

Draws::Kind DistributionOf(DataType type, Pattern pattern) {
  using enum Draws::Kind;
  if (type == DataType::kBool) return kWholeRange;
  if (!IsFloat(type) && pattern == Pattern::kExtremes)
    return FormatOf(type).storage_bits <= 8 ? kWholeRange : kExtremes;
  if (!IsFloat(type) || pattern == Pattern::kIntegers ||
      pattern == Pattern::kSparse)
    return type == DataType::kU8 || pattern == Pattern::kPositive ? kMagnitudes
                                                                  : kIntegers;
  if (pattern == Pattern::kPositive) return kPositive;
  return pattern == Pattern::kSpecial ? kSpecial : kUniform;
}

double Settled(double value, DataType type) {
  return RoundTo(Saturated(value, FormatOf(type)), FormatOf(type));
}

double ValueAt(const Draws& draws, std::span<const InputEdit> edits,
               const uint64_t* table, int64_t position) {
  double value = draws.At(position, table + draws.first_checkpoint);
  for (const InputEdit& edit : edits)
    value = edit.Apply(position, value, table);
  return RoundTo(Saturated(value, draws.format), draws.format);
}

}  // namespace tensorsift::oracle
