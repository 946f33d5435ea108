// Checks an mma op against the PTX ISA, and computes the fragments that each
// lane holds.

#include "engine/ops/mma_instruction.h"

#include <algorithm>
#include <string>
#include <vector>

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include "engine/graph/layout.h"
#include "engine/ops/mma.h"

namespace tensorsift {
namespace {

using enum MmaFlaw;

// Returns the correct fragment of a matrix with this many elements, as
// {registers, elements in each}.
Dims LaneFragmentShape(const Node& node, MmaPart part, int64_t elements) {
  if (part == MmaPart::kMetadata) return {2};
  const int bits = FormatOf(MatrixOf(node, part).type).storage_bits;
  const int64_t each = part >= MmaPart::kC ? 2 : std::max(32 / bits, 1);
  if (part == MmaPart::kA && node.op->Get("sparse", false)) elements /= 2;
  return {std::max<int64_t>(elements / each / kWarpLanes, 1), each};
}

const MmaForm* FormOfOperands(const Node& node) {
  for (const MmaForm& form : MmaForms()) {
    if (form.sparse == node.op->Get("sparse", false) &&
        absl::c_linear_search(form.operands, node.in[0]->type) &&
        absl::c_linear_search(form.operands, node.in[1]->type))
      return &form;
  }
  return nullptr;
}

std::optional<FlawedMma> CheckForm(const Node& node, const Dims& shape) {
  const MmaForm* form = FormOfOperands(node);
  const bool sums = form != nullptr &&
                    absl::c_linear_search(form->accumulators, node.in[2]->type);
  if (!sums || node.out[0]->type != node.in[2]->type) {
    const MmaFlaw later = sums ? kResultType : kAccumulatorType;
    return {
        {form == nullptr ? kOperandType : later,
         Violates(Constraint::kType, node.Label(),
                  " has no tensor-core form for ", Name(node.in[0]->type),
                  " * ", Name(node.in[1]->type), " + ", Name(node.in[2]->type),
                  " -> ", Name(node.out[0]->type))}};
  }
  if (absl::c_linear_search(form->shapes, shape)) return std::nullopt;
  const auto write = [](std::string* out, const Dims& legal) {
    out->append(ToString(legal));
  };
  return {
      {kShape, Violates(Constraint::kMmaShape, node.Label(), " has shape ",
                        ToString(shape), "; ", form->sparse ? "sparse " : "",
                        Name(node.in[0]->type), " takes ",
                        absl::StrJoin(form->shapes, " or ", write))}};
}

std::optional<FlawedMma> CheckFragments(const Node& node, const Dims& shape) {
  const std::array elements = {shape[0] * shape[2], shape[2] * shape[1],
                               shape[0] * shape[1], shape[0] * shape[1],
                               int64_t{0}};
  for (MmaPart part : AllValues<MmaPart>()) {
    if (MatrixOf(node, part).rank() != 2 ||
        (part == MmaPart::kMetadata && !node.op->Get("sparse", false)))
      continue;
    const Dims right =
        LaneFragmentShape(node, part, elements[static_cast<size_t>(part)]);
    if (FragmentOf(node, part) == right) continue;
    return {{part == MmaPart::kD ? kResultFragment : kFragment,
             Violates(Constraint::kAttribute, node.Label(), " has ", Name(part),
                      " ", ToString(FragmentOf(node, part)),
                      ", but a lane holds ", ToString(right))}};
  }
  return std::nullopt;
}

}  // namespace

const Tensor& MatrixOf(const Node& node, MmaPart part) {
  if (part == MmaPart::kD) return *node.out[0];
  return *node.in[part == MmaPart::kMetadata ? 0 : static_cast<size_t>(part)];
}

Dims FragmentOf(const Node& node, MmaPart part) {
  return node.op->Get(
      std::string(Name(part)),
      LaneFragmentShape(node, part, ElementCount(MatrixOf(node, part).dim)));
}

bool UsesTf32(const Node& node) {
  return node.op->Get("tf32", node.in[0]->type == DataType::kF32);
}

int SparseChunk(DataType type) {
  return type == DataType::kF32 ? 2 : 4 * SparseUnit(type);
}

// The metadata in a group of four lanes has room for 16 chunks of each of the
// group's two rows. The selector chooses which part of that room is used.
int SelectorCount(DataType type, int64_t k) {
  return static_cast<int>(int64_t{16} * SparseChunk(type) / k);
}

std::optional<FlawedMma> CheckInstruction(const Node& node) {
  const Dims shape = node.op->Get("shape", Dims());
  if (shape.size() != 3) {
    const MmaFlaw filled = shape.size() < 3 ? kShortShape : kLongShape;
    return {{shape.empty() ? kEmptyShape : filled,
             Violates(Constraint::kMmaShape, node.Label(), " has shape ",
                      ToString(shape), " of ", shape.size(),
                      " entries; it needs three: M, N and K")}};
  }
  if (auto flawed = CheckForm(node, shape)) return flawed;
  const DataType type = node.in[0]->type;
  if (const auto selector = node.op->Get<int64_t>("selector", 0);
      node.op->Get("sparse", false) &&
      (selector < 0 || selector >= SelectorCount(type, shape[2]))) {
    return {{kSelector, Violates(Constraint::kAttribute, node.Label(),
                                 " has selector ", selector, ", outside 0 to ",
                                 SelectorCount(type, shape[2]) - 1)}};
  }
  if (auto flawed = CheckFragments(node, shape)) return flawed;
  if (UsesTf32(node) == (type == DataType::kF32)) return std::nullopt;
  return {
      {UsesTf32(node) ? kNeedlessTf32 : kNoTf32,
       Violates(Constraint::kAttribute, node.Label(),
                " must have tf32 on for f32 operands, and off for others")}};
}

bool CanWriteInstructions(const Topology& topology) {
  // Sizes are limited because MLIR would take very long to unpack a vector of
  // millions, and that would be no bug.
  const auto is_sane = [](const Dims& sizes, int64_t lowest, int64_t highest) {
    return std::ranges::all_of(
        sizes, [=](int64_t size) { return size >= lowest && size <= highest; });
  };
  return !topology.violation() &&
         std::ranges::all_of(topology.nodes(), [&](const Node& node) {
           return node.spec->family == Family::kMma &&
                  std::ranges::all_of(AllValues<MmaPart>(), [&](MmaPart part) {
                    const Tensor& matrix = MatrixOf(node, part);
                    const Dims written =
                        node.op->Get(std::string(Name(part)), Dims());
                    return matrix.rank() == 2 && is_sane(matrix.dim, 1, 256) &&
                           written.size() <= 3 && is_sane(written, 0, 16);
                  });
         });
}

std::optional<FlawedMma> FindMmaFlaw(const Topology& topology) {
  if (!CanWriteInstructions(topology)) return std::nullopt;
  for (const Node& node : topology.nodes()) {
    if (auto flawed = CheckInstruction(node)) return flawed;
  }
  return std::nullopt;
}

Library LibraryOf(const Case& test_case) {
  const std::vector<Op>& ops = test_case.graph.ops;
  const bool all_mma =
      !ops.empty() &&
      std::ranges::all_of(ops, [](const Op& op) { return op.name == "mma"; });
  return test_case.library.value_or(all_mma ? Library::kMlir : Library::kCudnn);
}

bool IsMlirStage(absl::string_view name) {
  return name == kVerifierStage || name == kNvvmStage || name == kLlcStage ||
         name == kBinaryStage;
}

}  // namespace tensorsift
