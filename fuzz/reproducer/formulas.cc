// Spells each kind of draw and edit: by its name for C++, which has the
// harness's own code for it, and as a formula for Python.

#include "fuzz/reproducer/formulas.h"

#include <array>
#include <cmath>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/substitute.h>

#include "oracle/bound.h"

namespace tensorsift::reproducer {
namespace {

// In a formula, i is the element's position and v is its value so far.
struct KindSpelling {
  const char* enumerator;
  const char* formula;  // Empty if no formula gives one element by itself.
};

// In the order of Draws::Kind. $0 is the seed, $1 a draw from the IntegerRange,
// $2 the format's lowest number, and $3 its count of numbers.
constexpr auto kDrawKinds =
    std::to_array<KindSpelling>({{"kIntegers", "$1"},
                                 {"kMagnitudes", "abs($1)"},
                                 {"kWholeRange", "$2 + below($0, i, $3)"},
                                 {"kExtremes", ""},
                                 {"kUniform", "4 * unit($0, i) - 2"},
                                 {"kPositive", "0.25 + 2 * unit($0, i)"},
                                 {"kSpecial", ""}});

// In the order of InputEdit::Kind. $0 to $4 are a, b, rows, columns and the
// seed, and $5 is kSparseTerms. Adding 0.0 turns -0.0 into 0.0.
constexpr auto kEditKinds = std::to_array<KindSpelling>(
    {{"kFill", "$0"},
     {"kNear", "$0 * (1 + v * 0.03125)"},
     {"kClamp", "min(max(v, -$0), $0)"},
     {"kMagnitude", "$0 + $1 * abs(v)"},
     {"kIsPositive", "v > 0"},
     {"kAlternateSigns", "abs(v) * (1 - 2 * (i % $3 % 3 == 0))"},
     {"kOneHot", "below($4, i // $3 // $2 * $3 + i % $3, $2) == i // $3 % $2"},
     {"kOneInEachColumn",
      "v * (below($4 + 8 * (i // $3 // $2 * $3 + i % $3), 0, $2) == i // $3 % "
      "$2) + 0.0"},
     {"kThinOut", "v * (below($4, i, $2) < $5) + 0.0"},
     {"kPowerOfTwo", "1 << below($4, i, 3)"},
     {"kMaskRows", ""},
     {"kBanded", "$0 * v if (i // $3 + i % $3) % $2 == 0 else 0.0"}});

std::string Seed(uint64_t seed) { return absl::StrFormat("0x%016x", seed); }

std::string PythonDraw(const oracle::Draws& draws) {
  const auto [largest, with_zero] = draws.integers;
  const std::string integer = absl::Substitute(
      with_zero ? "below($0, i, $1) - $2.0" : "nonzero(below($0, i, $1) - $2)",
      Seed(draws.seed), 2 * largest + (with_zero ? 1 : 0), largest);
  return absl::Substitute(
      kDrawKinds.at(static_cast<size_t>(draws.kind)).formula, Seed(draws.seed),
      integer, draws.format.lowest,
      draws.format.highest - draws.format.lowest + 1);
}

std::string PythonList(const oracle::InputRecipe& recipe, int64_t count,
                       const Dims& masks) {
  const oracle::Draws& draws = recipe.draws;
  if (draws.kind == oracle::Draws::Kind::kSpecial && recipe.edits.empty()) {
    std::vector<double> specials(oracle::kSpecialValues);
    for (int i = 0; i < oracle::kSpecialValues; ++i)
      specials[i] = oracle::RoundTo(
          oracle::Saturated(oracle::SpecialValue(i, draws.format),
                            draws.format),
          draws.format);
    return absl::Substitute("special($0, $1, $2)", Seed(draws.seed), count,
                            Numbers(specials, PythonDialect()));
  }
  std::string last = PythonDraw(draws);
  std::string loops = absl::StrCat(" for i in range(", count, ")");
  for (const oracle::InputEdit& edit : recipe.edits) {
    if (last.empty()) break;
    if (edit.kind == oracle::InputEdit::Kind::kMaskRows &&
        &edit == &recipe.edits.back())
      return absl::Substitute("masked([$0$1], $2, $3)", last, loops,
                              edit.columns, Integers(masks, PythonDialect()));
    absl::StrAppend(&loops, " for v in [", last, "]");
    // A float keeps the sign of a zero, which Python's integers would lose.
    last = absl::Substitute(
        kEditKinds.at(static_cast<size_t>(edit.kind)).formula,
        std::isfinite(edit.a) ? Real(edit.a) : Number(edit.a, PythonDialect()),
        Real(edit.b), edit.rows, edit.columns, Seed(edit.seed),
        oracle::kSparseTerms);
  }
  return last.empty() ? "" : absl::StrCat("[", last, loops, "]");
}

}  // namespace

std::string Initializer(const NumberFormat& format) {
  return absl::Substitute("{$0, $1, $2, $3, $4, $5}", format.storage_bits,
                          format.precision, format.min_exponent,
                          Number(format.lowest), Number(format.highest),
                          format.has_infinity);
}

std::string Initializer(const oracle::Draws& draws) {
  return absl::Substitute(
      "{Draws::Kind::$0, $1, {$2, $3}, $4}",
      kDrawKinds.at(static_cast<size_t>(draws.kind)).enumerator,
      Initializer(draws.format), draws.integers.largest,
      draws.integers.with_zero, Seed(draws.seed));
}

Statements Initializers(const std::vector<oracle::InputEdit>& edits) {
  Statements initializers;
  for (const oracle::InputEdit& edit : edits)
    initializers.push_back(absl::Substitute(
        "{InputEdit::Kind::$0, $1, $2, $3, $4, $5, $6}",
        kEditKinds.at(static_cast<size_t>(edit.kind)).enumerator,
        Number(edit.a), Number(edit.b), edit.rows, edit.columns,
        Seed(edit.seed), edit.first_entry));
  return initializers;
}

std::string WriteGenerator(const oracle::InputRecipe& recipe, int64_t count,
                           cudnn::Language language, TemplateData& sections) {
  // The table ends with the checkpoints, which drawing in order does not need.
  Dims masks(recipe.table.begin(), recipe.table.end());
  if (recipe.draws.NeedsCheckpoints())
    masks.resize(recipe.draws.first_checkpoint);
  if (language == cudnn::Language::kCpp)
    return absl::Substitute(
        "Generate($0, $1, $2, $3)", count, Initializer(recipe.draws),
        ListOf(Initializers(recipe.edits)), Integers(masks));
  std::string code = PythonList(recipe, count, masks);
  // Each helper in draws.py.mustache has a section of its own name.
  for (const char* helper : {"unit", "special", "masked"}) {
    if (absl::StrContains(code, helper)) sections[helper] = true;
  }
  if (sections.contains("special")) sections["unit"] = true;
  return code;
}

}  // namespace tensorsift::reproducer
