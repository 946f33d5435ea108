#include "fuzz/reproducer/formulas.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "fuzz/reproducer/derived_inputs.h"

namespace tensorsift {
namespace {

// Empty where an element depends on the draws before it.
std::string WriteDraw(const Draws& draws) {
  const NumberFormat& format = FormatOf(draws.type);
  const std::string seed = Seed(draws.seed);
  const Pattern pattern = draws.pattern;
  if (draws.NeedsCheckpoints()) return "";
  if (draws.type == DataType::kBool)
    return absl::Substitute("Below($0, i, 2)", seed);
  if (!IsFloat(draws.type) && pattern == Pattern::kExtremes) {
    return format.storage_bits > 8
               ? ""
               : absl::Substitute("$0 + Below($1, i, $2)", format.lowest, seed,
                                  format.highest - format.lowest + 1);
  }
  if (IsFloat(draws.type) && pattern != Pattern::kIntegers &&
      pattern != Pattern::kSparse)
    return absl::Substitute(pattern == Pattern::kPositive
                                ? "0.25 + 2 * Unit($0, i)"
                                : "4 * Unit($0, i) - 2",
                            seed);
  const auto [largest, with_zero] = draws.integers;
  const std::string integer = absl::Substitute(
      with_zero ? "Below($0, i, $1) - $2.0" : "Nonzero(Below($0, i, $1) - $2)",
      seed, 2 * largest + (with_zero ? 1 : 0), largest);
  return draws.type == DataType::kU8 || pattern == Pattern::kPositive
             ? absl::StrCat("fabs(", integer, ")")
             : integer;
}

// Empty for one that needs a table. Python must be able to read it too.
std::string WriteEdit(const InputEdit& edit) {
  const char* formula = "";
  switch (edit.kind) {
    using enum InputEdit::Kind;
    case kFill:
      formula = "$0";
      break;
    case kNear:
      formula = "$0 * (1 + v * 0.03125)";
      break;
    case kClamp:
      formula = "fmin(fmax(v, -$0), $0)";
      break;
    case kMagnitude:
      formula = "$0 + $1 * fabs(v)";
      break;
    case kIsPositive:
      formula = "v > 0";
      break;
    case kAlternateSigns:
      formula = "fabs(v) * (1 - 2 * (i % $3 % 3 == 0))";
      break;
    case kOneHot:
      formula = "Below($4, i / $3 / $2 * $3 + i % $3, $2) == i / $3 % $2";
      break;
    case kOneInEachColumn:
      formula =
          "v * (Below($4 + 8 * (i / $3 / $2 * $3 + i % $3), 0, $2) == i / $3 % "
          "$2) + 0.0";
      break;
    case kThinOut:
      formula = "v * (Below($4, i, $2) < $5) + 0.0";
      break;
    case kPowerOfTwo:
      formula = "1 << Below($4, i, 3)";
      break;
    case kMaskRows:
      break;
  }
  return absl::Substitute(formula, Literal(edit.a), Literal(edit.b), edit.rows,
                          edit.columns, Seed(edit.seed), kSparseTerms);
}

}  // namespace

std::string Seed(uint64_t seed) { return absl::StrFormat("0x%016xULL", seed); }

Statements WriteRecipe(const InputRecipe& recipe) {
  Statements steps = {WriteDraw(recipe.draws)};
  std::ranges::transform(recipe.edits, std::back_inserter(steps), WriteEdit);
  if (!recipe.values.empty() || std::ranges::count(steps, "") > 0) return {};
  return steps;
}

std::string InPython(const std::string& code) {
  return absl::StrReplaceAll(code, {{"Below", "below"},
                                    {"Unit", "unit"},
                                    {"Nonzero", "nonzero"},
                                    {"Special", "special"},
                                    {"Ragged", "ragged"},
                                    {"Masked", "masked"},
                                    {"fabs", "abs"},
                                    {"fmin", "min"},
                                    {"fmax", "max"},
                                    {"ULL", ""},
                                    {" / ", " // "},
                                    {"kInf", "math.inf"},
                                    {"kNan", "math.nan"}});
}

}  // namespace tensorsift
