#include "fuzz/reproducer/seeded_data.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "engine/ops/ragged.h"
#include "fuzz/reproducer/formulas.h"
#include "oracle/bound.h"
#include "oracle/image.h"
#include "oracle/indexing.h"
#include "oracle/reference.h"

namespace tensorsift {
namespace {

// So few are easier to read than a formula.
constexpr size_t kFewValues = 12;

bool IsSame(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

// Whether rounding is all that lies between the recipe and the values. Of
// elements at one address, a program keeps the first.
bool RecipeGives(const Tensor& input, const InputRecipe& recipe,
                 const std::vector<double>& values) {
  if (!recipe.values.empty()) return false;
  const bool is_rounded = IsFloat(input.type) && input.type != DataType::kE8m0;
  const NumberFormat& format = FormatOf(input.type);
  const bool overlaps = FindOverlap(input).kind != Overlap::Kind::kNone;
  const std::vector<int64_t> offsets =
      overlaps ? Offsets(input.dim, input.stride) : Dims();
  absl::flat_hash_set<int64_t> taken;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (overlaps && !taken.insert(offsets[i]).second) continue;
    double value =
        recipe.draws.At(i, recipe.table.data() + recipe.draws.first_checkpoint);
    for (const InputEdit& edit : recipe.edits)
      value = edit.Apply(i, value, recipe.table.data());
    if (recipe.draws.NeedsCheckpoints()) value = Settled(value, input.type);
    if (!IsSame(is_rounded ? RoundTo(value, format) : value, values[i]))
      return false;
  }
  return true;
}

// A program rounds what it lists, and skips the rows that a ragged input lacks.
std::vector<double> Shortened(const Tensor& input, const Topology& topology,
                              std::vector<double> values) {
  const NumberFormat& format = FormatOf(input.type);
  const ImageMap map(input, BatchOffsets(input, topology));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double& value = values[i];
    if (map.Offset(i) < 0) value = 0;
    if (format.precision <= 1 || value == std::trunc(value)) continue;
    for (int digits = 1; digits <= FLT_DECIMAL_DIG; ++digits) {
      double shorter = 0;
      if (absl::SimpleAtod(absl::StrFormat("%.*g", digits, value), &shorter) &&
          RoundTo(shorter, format) == value) {
        value = shorter;
        break;
      }
    }
  }
  return values;
}

std::string WriteSpecial(const Draws& draws, size_t count,
                         const Dialect& dialect) {
  std::vector<double> specials;
  for (double special : SpecialValues(FormatOf(draws.type)))
    specials.push_back(Settled(special, draws.type));
  return absl::StrCat("Special(", Seed(draws.seed), ", ", count, ", ",
                      Numbers(specials, dialect), ")");
}

std::string WriteFormula(const Statements& steps, size_t count,
                         const Dialect& dialect) {
  if (dialect.language == Language::kCpp)
    return absl::StrCat("Made(", count, ", [](int64_t i) { double v = ",
                        absl::StrJoin(steps, "; v = "), "; return v; })");
  std::string text =
      absl::StrCat("[", steps.back(), " for i in range(", count, ")");
  for (size_t i = 0; i + 1 < steps.size(); ++i)
    absl::StrAppend(&text, " for v in [", steps[i], "]");
  return text + "]";
}

std::string InDialect(const std::string& code, const Dialect& dialect) {
  return dialect.language == Language::kCpp ? code : InPython(code);
}

// Empty unless each sequence is whole up to its length, from its start.
std::optional<std::string> WriteRagged(const Tensor& tensor,
                                       const Dims& offsets,
                                       const Dialect& dialect) {
  if (tensor.rank() != 4) return std::nullopt;
  const Dims& dim = tensor.dim;
  const int64_t batch_size = dim[1] * dim[2] * dim[3];
  const Dims within =
      Offsets({dim[1], dim[2], dim[3]},
              {tensor.stride[1], tensor.stride[2], tensor.stride[3]});
  Dims starts;
  Dims lengths;
  for (int64_t batch = 0; batch < dim[0]; ++batch) {
    const int64_t* own = &offsets[batch * batch_size];
    int64_t length = 0;
    while (length < dim[2] && own[length * dim[3]] >= 0) ++length;
    for (int64_t i = 0; i < batch_size; ++i) {
      if (own[i] != (i / dim[3] % dim[2] < length ? own[0] + within[i] : -1))
        return std::nullopt;
    }
    starts.push_back(own[0]);
    lengths.push_back(length);
  }
  return InDialect(absl::StrCat("Ragged(", Integers(dim, dialect), ", ",
                                Integers(tensor.stride, dialect), ", ",
                                Integers(starts, dialect), ", ",
                                Integers(lengths, dialect), ")"),
                   dialect);
}

}  // namespace

Case WithoutLongLists(const Case& test_case) {
  Case bare = test_case;
  for (Tensor& tensor : bare.graph.tensors) {
    if (tensor.values.size() > kFewValues && IsFloat(tensor.type))
      tensor.values.clear();
  }
  return Validate(bare.graph) ? test_case : bare;
}

Case WithoutGeneratedValues(const Case& test_case) {
  Case bare = test_case;
  std::vector<size_t> cleared;
  for (size_t i = 0; i < bare.graph.tensors.size(); ++i) {
    std::vector<double>& values = bare.graph.tensors[i].values;
    if (values.size() <= kFewValues) continue;
    values.clear();
    if (Validate(bare.graph)) {
      values = test_case.graph.tensors[i].values;
    } else {
      cleared.push_back(i);
    }
  }
  if (cleared.empty() || !CostOf(Topology(bare.graph)).Within(kOracleLimit))
    return test_case;
  const Inputs wanted = MakeInputs(Topology(test_case.graph), test_case.data);
  // Values that come back may change those that are derived from them.
  for (size_t restored = 1; restored > 0;) {
    const Inputs made = MakeInputs(Topology(bare.graph), bare.data);
    restored = std::erase_if(cleared, [&](size_t i) {
      if (std::ranges::equal(made[i], wanted[i], IsSame)) return false;
      bare.graph.tensors[i].values = test_case.graph.tensors[i].values;
      return true;
    });
  }
  return bare;
}

std::string WriteValues(const Tensor& input, const Topology& topology,
                        const InputRecipe& recipe,
                        const std::vector<double>& values,
                        const Dialect& dialect, Features& features) {
  if (!std::ranges::all_of(values,
                           [](double value) { return std::isfinite(value); }))
    features.insert("not_finite");
  const bool is_special =
      recipe.draws.NeedsCheckpoints() && recipe.edits.empty();
  const bool is_masked = !recipe.edits.empty() &&
                         recipe.edits.back().kind == InputEdit::Kind::kMaskRows;
  InputRecipe unmasked = recipe;
  if (is_masked) unmasked.edits.pop_back();
  const Statements steps = WriteRecipe(unmasked);
  const auto is_finite = [](const std::string& step) {
    return !absl::StrContains(step, "kInf") && !absl::StrContains(step, "kNan");
  };
  if (values.size() <= kFewValues) return Numbers(values, dialect);
  if ((steps.empty() && !is_special) ||
      !std::ranges::all_of(steps, is_finite) ||
      !RecipeGives(input, recipe, values))
    return Numbers(Shortened(input, topology, values), dialect);
  std::string code = is_special
                         ? WriteSpecial(recipe.draws, values.size(), dialect)
                         : WriteFormula(steps, values.size(), dialect);
  if (is_masked) {
    const InputEdit& mask = recipe.edits.back();
    const auto spans = recipe.table.begin() + mask.first_entry;
    code = absl::StrCat(
        "Masked(", code, ", ", mask.columns, ", ",
        Integers(Dims(spans, spans + 2 * std::ssize(values) / mask.columns),
                 dialect),
        ")");
    features.insert("masked");
  }
  if (is_special) features.insert("special");
  if (is_special || absl::StrContains(code, "Unit")) features.insert("unit");
  return InDialect(code, dialect);
}

std::string WriteOffsets(const Tensor& tensor, const Topology& topology,
                         const Dialect& dialect, Features& features) {
  if (tensor.ragged_offset.empty()) return Integers({}, dialect);
  const ImageMap map(tensor, BatchOffsets(tensor, topology));
  Dims offsets(map.size());
  for (int64_t i = 0; i < map.size(); ++i) offsets[i] = map.Offset(i);
  const std::optional<std::string> ragged =
      IsTiled(tensor) ? std::nullopt : WriteRagged(tensor, offsets, dialect);
  if (ragged) features.insert("ragged");
  return ragged.value_or(Integers(offsets, dialect));
}

}  // namespace tensorsift
