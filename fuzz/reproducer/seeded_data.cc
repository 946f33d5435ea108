// Decides for each input of a small reproducer whether a formula or a list
// gives its values, and drops the lists that a case does not need.

#include "fuzz/reproducer/seeded_data.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/ragged.h"
#include "fuzz/reproducer/formulas.h"
#include "oracle/bound.h"
#include "oracle/image.h"
#include "oracle/indexing.h"
#include "oracle/reference.h"

namespace tensorsift::reproducer {
namespace {

// Up to this many values are listed, since they read better than a formula.
constexpr size_t kFewValues = 12;

bool IsSame(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

// Whether a program that follows the recipe and rounds floats gets these
// values. Of the elements that share an address only the first counts, as in
// the program.
bool RecipeGives(const Tensor& input, const oracle::InputRecipe& recipe,
                 const std::vector<double>& values) {
  if (!recipe.values.empty()) return false;
  const bool is_rounded = IsFloat(input.type) && input.type != DataType::kE8m0;
  const NumberFormat& format = FormatOf(input.type);
  const bool overlaps = FindOverlap(input).kind != Overlap::Kind::kNone;
  const std::vector<int64_t> offsets =
      overlaps ? oracle::Offsets(input.dim, input.stride) : Dims();
  absl::flat_hash_set<int64_t> taken;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (overlaps && !taken.insert(offsets[i]).second) continue;
    double value =
        recipe.draws.At(i, recipe.table.data() + recipe.draws.first_checkpoint);
    for (const oracle::InputEdit& edit : recipe.edits)
      value = edit.Apply(i, value, recipe.table.data());
    if (recipe.draws.NeedsCheckpoints())
      value = oracle::Settled(value, input.type);
    if (!IsSame(is_rounded ? oracle::RoundTo(value, format) : value, values[i]))
      return false;
  }
  return true;
}

// Returns values that print shorter and give the same buffer: each has the
// fewest digits that round to it, and rows that a ragged input lacks are 0.
std::vector<double> Shortened(const Tensor& input, const Topology& topology,
                              std::vector<double> values) {
  const oracle::ImageMap map(input, BatchOffsets(input, topology));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double& value = values[i];
    if (map.Offset(i) < 0) value = 0;
    value = WithFewestDigits(value, input.type);
  }
  return values;
}

}  // namespace

Case WithoutLongLists(const Case& test_case) {
  Case bare = test_case;
  for (Tensor& tensor : bare.graph.tensors) {
    if (tensor.values.size() > kFewValues && IsFloat(tensor.type))
      tensor.values.clear();
  }
  return FindViolation(bare.graph) ? test_case : bare;
}

Case WithoutGeneratedValues(const Case& test_case) {
  Case bare = test_case;
  std::vector<size_t> cleared;
  for (size_t i = 0; i < bare.graph.tensors.size(); ++i) {
    std::vector<double>& values = bare.graph.tensors[i].values;
    if (values.size() <= kFewValues) continue;
    values.clear();
    if (FindViolation(bare.graph)) {
      values = test_case.graph.tensors[i].values;
    } else {
      cleared.push_back(i);
    }
  }
  if (cleared.empty() || !CostOf(Topology(bare.graph)).Within(kOracleLimit))
    return test_case;
  const oracle::Inputs wanted =
      oracle::MakeInputs(Topology(test_case.graph), test_case.data);
  // Restoring one list may change the inputs that are derived from it, so this
  // repeats until every input has the wanted values.
  for (size_t restored = 1; restored > 0;) {
    const oracle::Inputs made =
        oracle::MakeInputs(Topology(bare.graph), bare.data);
    restored = std::erase_if(cleared, [&](size_t i) {
      if (std::ranges::equal(made[i], wanted[i], IsSame)) return false;
      bare.graph.tensors[i].values = test_case.graph.tensors[i].values;
      return true;
    });
  }
  return bare;
}

double WithFewestDigits(double value, DataType type) {
  const NumberFormat& format = FormatOf(type);
  if (format.precision <= 1 || value == std::trunc(value)) return value;
  for (int digits = 1; digits <= FLT_DECIMAL_DIG; ++digits) {
    double shorter = 0;
    if (absl::SimpleAtod(absl::StrFormat("%.*g", digits, value), &shorter) &&
        oracle::RoundTo(shorter, format) == value)
      return shorter;
  }
  return value;
}

std::string WriteValues(const Tensor& input, const Topology& topology,
                        const oracle::InputRecipe& recipe,
                        const std::vector<double>& values,
                        const Dialect& dialect, TemplateData& sections) {
  if (!std::ranges::all_of(values,
                           [](double value) { return std::isfinite(value); }))
    sections["not_finite"] = true;
  if (values.size() <= kFewValues) return Numbers(values, dialect);
  if (RecipeGives(input, recipe, values)) {
    std::string code =
        WriteGenerator(recipe, std::ssize(values), dialect.language, sections);
    if (!code.empty()) return code;
  }
  return Numbers(Shortened(input, topology, values), dialect);
}

}  // namespace tensorsift::reproducer
