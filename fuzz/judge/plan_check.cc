#include "fuzz/judge/plan_check.h"

#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "oracle/indexing.h"

namespace tensorsift {

namespace {

std::string DescribeWrong(const Tensor& output, const Comparison& comparison) {
  return absl::StrCat(
      comparison.wrong, " of ", ElementCount(output.dim), " elements of '",
      output.name, "' are wrong",
      comparison.unwritten > 0
          ? absl::StrCat(" (", comparison.unwritten, " unwritten)")
          : "",
      ": ",
      absl::StrJoin(comparison.first_wrong, "; ",
                    [](std::string* out, const WrongElement& wrong) {
                      out->append(wrong.ToString());
                    }));
}

}  // namespace

std::vector<RoundSetup> RoundsOf(const RunSpec& run) {
  const Placement first = run.placement.value_or(Placement::kEnd);
  const Poison nan = run.poison.value_or(Poison::kNan);
  const Poison finite = run.poison.value_or(Poison::kFinite);
  if (run.placement)
    return {{first, nan}, {first, finite, /*on_side_stream=*/true}};
  return {{first, nan},
          {first, finite},
          {Placement::kStart, finite},
          {Placement::kInset, nan, /*on_side_stream=*/true}};
}

void KeepWorseRound(const RoundSetup& round, Diagnosis candidate,
                    Diagnosis& worst) {
  if (round.on_side_stream && candidate.verdict == Verdict::kMismatch &&
      !IsFinding(worst.verdict))
    absl::StrAppend(&candidate.reason,
                    "; only in the last run, whose stream does not block");
  KeepWorse(std::move(candidate), worst);
}

uint64_t PoisonWord(Poison poison) {
  return uint64_t{static_cast<uint8_t>(PoisonByte(poison))} *
         0x0101010101010101;
}

// A kernel that copies past the end of one buffer into the red zone of another
// would go unseen if both held the same poison. These bits keep a NaN a NaN.
uint64_t RedZoneWord(Poison poison, bool writable) {
  return PoisonWord(poison) ^ (writable ? 0x0001000100010001 : 0);
}

void KeepWorse(Diagnosis candidate, Diagnosis& worst) {
  if (candidate.verdict < worst.verdict) worst = std::move(candidate);
}

Diagnosis RuleOnOutput(const Tensor& output, const Comparison& comparison) {
  if (comparison.wrong == 0 && comparison.gap_bytes_written == 0) return {};
  const std::string wrong =
      comparison.wrong > 0 ? DescribeWrong(output, comparison) : "";
  const WrongMap map{output.dim, comparison.marks, output.name,
                     comparison.first_wrong, comparison.wrong};
  if (comparison.gap_bytes_written == 0)
    return {.verdict = Verdict::kMismatch, .reason = wrong, .wrong = map};
  return {.verdict = Verdict::kOutOfBounds,
          .reason =
              absl::StrCat(comparison.gap_bytes_written,
                           " bytes were written in the gaps of '", output.name,
                           "', from byte ", comparison.first_gap_written,
                           wrong.empty() ? "" : ", and ", wrong),
          .wrong = map};
}

Diagnosis RuleOnStrayWrites(const Graph& graph,
                            const std::vector<StrayWrite>& writes) {
  if (writes.empty()) return {};
  const StrayWrite& write = writes.front();
  std::string where = "outside the workspace";
  if (write.tensor != StrayWrite::kWorkspace) {
    const Tensor& tensor = graph.tensors.at(write.tensor);
    const bool inside =
        write.first_offset >= 0 && write.first_offset < SpanBytes(tensor);
    where = absl::StrCat(
        inside ? (tensor.output ? "in the gaps of '" : "in input '")
               : "outside '",
        tensor.name, "' of ", SpanBytes(tensor), " bytes");
  }
  return {Verdict::kOutOfBounds,
          absl::StrCat(write.bytes, " bytes were written ", where,
                       ", from byte ", write.first_offset)};
}

Diagnosis VaryingBits(const Tensor& output, int64_t position, uint64_t first,
                      uint64_t second) {
  return {Verdict::kNondeterministic,
          absl::StrCat("element ", ToString(Unravel(position, output.dim)),
                       " of '", output.name, "' had the bits 0x",
                       absl::Hex(first), " and then 0x", absl::Hex(second),
                       ", and the plan has no note that it may vary")};
}

Diagnosis Inconclusive() {
  return {
      Verdict::kInconclusive,
      "the error bound is too wide to catch an error of 25% in most elements"};
}

}  // namespace tensorsift
