// A test case: a graph, how its input data is generated, and how it is to be
// run. docs/cases.md describes the same fields as JSON.

#ifndef TENSORSIFT_ENGINE_GRAPH_CASE_H_
#define TENSORSIFT_ENGINE_GRAPH_CASE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"

namespace tensorsift {
// The value of "format" in the case files that this release reads and writes.
inline constexpr int kCaseFormat = 1;

// How inputs without `values` are filled. docs/oracle.md specifies each one.
enum class Pattern : uint8_t {
  kIntegers,
  kRandom,
  kPositive,
  kSpecial,
  kOneHot,
  kLowLogits,
  kHighLogits,
  kMasked,
  kExtremes,
  kSparse
};

constexpr auto EnumNames(Pattern /*unused*/) {
  return std::to_array<absl::string_view>(
      {"integers", "random", "positive", "special", "one_hot", "low_logits",
       "high_logits", "masked", "extremes", "sparse"});
}

// Determines the values of the inputs that list none.
struct DataSpec {
  uint64_t seed = 0;
  Pattern pattern = Pattern::kIntegers;
  // The path of a safetensors file with a program's own values, which are
  // private. Inputs that the file lacks are generated. May be empty.
  std::string values_file;

  bool operator==(const DataSpec&) const = default;
};

// The library under test.
enum class Library : uint8_t { kCudnn, kMlir };

constexpr auto EnumNames(Library /*unused*/) {
  return std::to_array<absl::string_view>({"cudnn", "mlir"});
}

// Where a buffer lies relative to the unmapped guard pages around it.
enum class Placement : uint8_t {
  kEnd,  // Just before the trailing guard page, as closely as alignment allows.
  kStart,  // Just after the leading guard page.
  kInset,  // At an address that has the declared alignment and no larger one.
  kPlain,  // In a cudaMalloc allocation, as an application would have it.
};

constexpr auto EnumNames(Placement /*unused*/) {
  return std::to_array<absl::string_view>({"end", "start", "inset", "plain"});
}

// What fills the memory that a plan must not read, or has yet to write.
enum class Poison : uint8_t { kNan, kFinite };

constexpr auto EnumNames(Poison /*unused*/) {
  return std::to_array<absl::string_view>({"nan", "finite"});
}

struct Case;

// Restricts how a case is run. Where a field is empty, the judge chooses the
// plans, placements or poisons to try.
struct RunSpec {
  std::string plan;  // An engine and its knobs, as in "eng71_k2=1".
  std::optional<Placement> placement;
  std::optional<Poison> poison;
  // Cases to run first in the same worker, to reproduce a failure that depends
  // on earlier work.
  std::vector<Case> before;
};

struct Case {
  std::string note;
  Graph graph;
  DataSpec data;
  // The library to test. If absent, LibraryOf chooses one from the ops.
  std::optional<Library> library;
  RunSpec run;
  // For a case imported from a program's log, the plans that the program
  // executed.
  std::vector<std::string> used;
  // The cuDNN version of the imported program. May be empty.
  std::string used_on;
  // How often the imported program ran its most used plan, or 0 if that is not
  // known.
  int64_t executions = 0;

  // Clears the record of how the imported program used the graph. Call this on
  // a case derived from an imported one, which that program never ran.
  void ClearImportRecord() {
    used.clear();
    used_on.clear();
    executions = 0;
  }
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_CASE_H_
