// Defines the fingerprint of a failure, which is all that the matcher knows of
// it.

#ifndef TENSORSIFT_FUZZ_MATCH_FINGERPRINT_H_
#define TENSORSIFT_FUZZ_MATCH_FINGERPRINT_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/graph/violation.h"
#include "fuzz/judge/outcome.h"

namespace tensorsift::match {

// How wrong an output is: by errors the size of rounding, in one or two
// elements, or in at least an eighth of them. The extent is unknown for a
// fault, a small output, or a count in between.
enum class Extent : uint8_t { kUnknown, kSlight, kIsolated, kWidespread };
constexpr auto EnumNames(Extent /*unused*/) {
  return std::to_array<absl::string_view>(
      {"unknown", "slight", "isolated", "widespread"});
}

Extent ExtentOf(const judge::Diagnosis& diagnosis);

// How far a failing case has been reduced.
enum class Reduction : uint8_t { kNone, kCutShort, kComplete };

// The ways in which a bug was seen to fail. A signature does not distinguish
// some verdicts, nor say whether the default plan fails, so a later failure can
// have the same signature and still be another bug, or a worse one.
struct Symptoms {
  std::set<std::string> verdicts;
  bool default_plan = false;

  void Add(const judge::Failure& failure) {
    verdicts.emplace(Name(failure.diagnosis.verdict));
    default_plan = default_plan || failure.hits_default_plan;
  }
};

// Returns the constraint that the failing graph violates, if the failure shows
// only that the library does not check that constraint: the graph was accepted,
// it crashed a cuDNN library without symbols, or its sizes overflowed wherever
// cuDNN first multiplied them.
std::optional<Constraint> UncheckedConstraintOf(const judge::Failure& failure);

struct Fingerprint {
  // Takes a failure of which only the signature was kept.
  Fingerprint(Signature kept, Library in, Api through);
  // `needed` names the traits without each of which the case passed.
  // `before_shrinking` is the extent that the failure had at its full size.
  explicit Fingerprint(const judge::Failure& failure,
                       Reduction progress = Reduction::kNone,
                       const std::vector<std::string>& needed = {},
                       std::optional<Extent> before_shrinking = {});

  // Returns words for what tells failures with one signature apart, such as "dq
  // slight".
  std::string DescribeManner() const;

  // These follow from the signature.
  Signature signature;
  Library library;
  Api api;
  // The families as the library runs them. The first decides the engines.
  std::vector<Family> families;
  std::set<std::string> main_ops;  // Empty for the first family's usual op.
  std::set<std::string> triggers;  // The kinds of the distinctive traits.
  std::string unchecked_constraint;
  // The engine whose failure is described, followed by those that fail alike.
  std::vector<std::string> engines;

  // These say how the case failed. Each is empty or unknown if it was not kept.
  Reduction reduction = Reduction::kComplete;
  Symptoms symptoms;
  std::string plan;
  Api route = Api::kGraphApi;  // The API that offered the plan.
  std::string status;          // The status with which an execution failed.
  std::string wrong_output;    // Its role, if the main op has several outputs.
  Extent extent = Extent::kUnknown;
  std::set<std::string> needs;  // Trigger kinds, as shown by experiment.

  // What is known of the failing case itself.
  struct OfCase {
    bool is_valid = false;
    Documented documented = Documented::kNo;
    Pattern data = Pattern::kIntegers;
    // Whether the data makes the graph's sums round.
    bool may_round = false;
    bool has_unwritten = false;
    // Whether another op computes an operand of the main op. Empty if no op is
    // one that others are fused around.
    std::optional<bool> has_prologue;
    bool computes_filter = false;  // Whether the main op's output is a filter.
    std::string families;          // As FamiliesOf returns them.
    std::vector<std::string> traits;
    std::set<std::string> trait_kinds;
    std::set<std::string> operand_strides;
  };
  std::optional<OfCase> of_case;
};

}  // namespace tensorsift::match

#endif  // TENSORSIFT_FUZZ_MATCH_FINGERPRINT_H_
