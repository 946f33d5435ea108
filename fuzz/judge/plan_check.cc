// Defines the schedule of rounds and their poison, and words the reason for
// each way in which a round can fail.

#include "fuzz/judge/plan_check.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "oracle/indexing.h"

namespace tensorsift::judge {

namespace {

std::string DescribeWrong(const Tensor& output,
                          const oracle::Comparison& comparison) {
  return absl::StrCat(
      comparison.wrong, " of ", ElementCount(output.dim), " elements of '",
      output.name, "' are wrong",
      comparison.unwritten > 0
          ? absl::StrCat(" (", comparison.unwritten, " unwritten)")
          : "",
      ": ",
      absl::StrJoin(comparison.first_wrong, "; ",
                    [](std::string* out, const oracle::WrongElement& wrong) {
                      out->append(wrong.ToString());
                    }));
}

Diagnosis DiagnoseOutput(const Tensor& output,
                         const oracle::Comparison& comparison) {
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

Diagnosis DiagnoseStrayWrites(const Graph& graph,
                              const std::vector<StrayWrite>& writes) {
  if (writes.empty()) return {};
  const StrayWrite& write = writes.front();
  std::string where;
  if (write.tensor < 0) {
    where =
        absl::StrCat("outside the ", Name(StrayWrite::SpaceOf(write.tensor)));
  } else {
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

}  // namespace

uint64_t RoundSetup::poison_word() const {
  return uint64_t{static_cast<uint8_t>(oracle::PoisonByte(poison))} *
         0x0101010101010101;
}

uint64_t RoundSetup::RedZoneWord(const Tensor& tensor) const {
  // A kernel that copies from an input's red zone into an output's would go
  // unseen if both held the same poison. Flipping these bits keeps a NaN a NaN.
  return poison_word() ^ (tensor.output ? 0x0001000100010001 : 0);
}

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

bool MustRepeatBits(const Graph& graph, const Numerics& numerics) {
  return !numerics.nondeterministic && !PermitsNondeterminism(graph);
}

void PlanCheck::AddRound(const Topology& topology, const RoundSetup& round,
                         const std::vector<oracle::Comparison>& outputs,
                         const std::vector<StrayWrite>& stray_writes) {
  ++runs;
  Diagnosis worst;
  auto comparison = outputs.begin();
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    bound_used = std::max(bound_used, comparison->bound_used);
    KeepWorse(DiagnoseOutput(*output, *comparison++), worst);
  }
  KeepWorse(DiagnoseStrayWrites(topology.graph(), stray_writes), worst);
  if (round.on_side_stream && worst.verdict == Verdict::kMismatch &&
      !IsFinding(diagnosis.verdict)) {
    worst.detail = Detail::kOnlyOnSideStream;
    absl::StrAppend(&worst.reason,
                    "; only in the last run, whose stream does not block");
  }
  KeepWorse(std::move(worst), diagnosis);
}

void KeepWorse(Diagnosis candidate, Diagnosis& worst) {
  if (IsWorse(candidate.verdict, worst.verdict)) worst = std::move(candidate);
}

Diagnosis VaryingBits(const Tensor& output, int64_t position, uint64_t first,
                      uint64_t second) {
  return {
      Verdict::kNondeterministic,
      absl::StrCat("element ", ToString(oracle::Unravel(position, output.dim)),
                   " of '", output.name, "' had the bits 0x", absl::Hex(first),
                   " and then 0x", absl::Hex(second),
                   ", and the plan has no note that it may vary")};
}

Diagnosis Inconclusive() {
  return {
      Verdict::kInconclusive,
      "the error bound is too wide to catch an error of 25% in most elements"};
}

}  // namespace tensorsift::judge
