// The mma family: D = A B + C on whole matrices, in one of the shapes that
// tensor cores support.

#include "engine/ops/mma.h"

#include <algorithm>
#include <array>

#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/mma_instruction.h"

namespace tensorsift {
namespace {

MaybeViolation CheckMatrices(const Node& node) {
  const Dims shape = node.op->Get("shape", Dims());
  const Dims sums = {shape[0], shape[1]};
  const std::array<Dims, 4> matrices = {
      {{shape[0], shape[2]}, {shape[2], shape[1]}, sums, sums}};
  for (size_t i = 0; i < matrices.size(); ++i) {
    const Tensor& matrix = MatrixOf(node, static_cast<MmaPart>(i));
    if (matrix.dim != matrices[i]) {
      return Violates(Constraint::kShape, node.Label(), " of shape ",
                      ToString(shape), " needs '", matrix.name, "' to be ",
                      ToString(matrices[i]), ", not ", ToString(matrix.dim));
    }
  }
  return std::nullopt;
}

MaybeViolation CheckSparsity(const Node& node) {
  const Tensor& a = *node.in[0];
  if (node.op->Get("descending", false) && a.type == DataType::kF32)
    return Violates(
        Constraint::kAttribute, node.Label(),
        " keeps one tf32 element of a chunk, so its indices cannot descend");
  const int chunk = SparseChunk(a.type);
  const int unit = SparseUnit(a.type);
  for (int64_t first = 0; first < std::ssize(a.values); first += chunk) {
    int kept = 0;
    for (auto at = a.values.begin() + first;
         at < a.values.begin() + first + chunk; at += unit)
      kept += std::count(at, at + unit, 0.0) < unit ? unit : 0;
    if (2 * kept > chunk)
      return Violates(Constraint::kValues, node.Label(),
                      " is sparse, but half of the ", chunk, " values of '",
                      a.name, "' from ", first, " cannot be dropped");
  }
  return std::nullopt;
}

MaybeViolation CheckMma(const Node& node) {
  const std::optional<FlawedMma> flawed = CheckInstruction(node);
  if (flawed && flawed->flaw <= MmaFlaw::kShape) return flawed->violation;
  TS_ENFORCE(CheckMatrices(node));
  if (flawed) return flawed->violation;
  return node.op->Get("sparse", false) ? CheckSparsity(node) : std::nullopt;
}

std::vector<Dims> InferMmaShape(const Node& node) { return {node.in[2]->dim}; }

int64_t MmaTerms(const Node& node) { return node.in[0]->dim[1] + 1; }

// Assesses the mma as the matmul and the add that cuDNN is given in its place.
void AssessMmaSupport(const Node& node, const Topology& topology,
                      Support& support) {
  support.Cite(kSurface80);
  support.Expect(
      std::min(TypeSupport(node), LayoutSupport(node, topology, RowMajor(2))) ==
              Documented::kYes &&
          topology.nodes().size() == 1,
      "only one packed product of f32, f16 or bf16 is held against "
      "the surfaces");
}

// Gives a matrix a leading batch axis, because cuDNN documents its matmul for
// rank 3.
void LowerMmaTensor(const Tensor& tensor, const Topology& /*topology*/,
                    Tensor& lowered) {
  if (tensor.rank() != 2) return;
  lowered.dim.insert(lowered.dim.begin(), 1);
  lowered.stride.insert(lowered.stride.begin(), SpanElements(tensor));
}

using N = const Node&;
// clang-format off
constexpr auto kMmaTraits = std::to_array<OpTrait>({
  {77, "odd_leading_stride", "matrix stride off a multiple of 16", false, [](N n) { return HasUnalignedLeadingStride(n.in[0]) || HasUnalignedLeadingStride(n.in[1]); }},
  {91, "sparse", "sparse", true, [](N n) { return n.op->Get("sparse", false); }},
  {92, "m16", "mma of 16 rows", false, [](N n) { return n.in[0]->dim[0] == 16; }},
});
// clang-format on

std::vector<OpSpec> MmaSpecs() {
  using Kind = AttributeSpec::Kind;
  std::vector<AttributeSpec> attributes = {
      {"shape", Kind::kIntegers, true},
      {"sparse", Kind::kFlag},
      {"tf32", Kind::kFlag},
      Needing({"selector", Kind::kInteger}, {"sparse"}),
      Needing({"descending", Kind::kFlag}, {"sparse"})};
  for (absl::string_view fragment : kEnumNames<MmaPart>)
    attributes.push_back({std::string(fragment), Kind::kIntegers});
  const auto set_compute = [](const Node& node, Op& op) {
    op.compute = MmaComputeType(node);
  };
  const OpBinding binding = {.steps = {"matmul", "add"},
                             .set_defaults = set_compute};
  return {{"mma", Family::kMma, 3, 1, attributes, CheckMma, InferMmaShape,
           MmaTerms, binding}};
}

}  // namespace

const std::vector<MmaForm>& MmaForms() {
  using enum DataType;
  // An f32 operand stands for tf32. The single-bit forms are left out, because
  // they do not multiply.
  static const auto* const kForms = new std::vector<MmaForm>{
      {false, {kF16}, {kF16, kF32}, {{8, 8, 4}, {16, 8, 8}, {16, 8, 16}}},
      {false, {kBf16}, {kF32}, {{16, 8, 8}, {16, 8, 16}}},
      {false, {kF32}, {kF32}, {{16, 8, 4}, {16, 8, 8}}},
      {false, {kF64}, {kF64}, {{8, 8, 4}, {16, 8, 4}, {16, 8, 8}, {16, 8, 16}}},
      {false, {kE4m3, kE5m2}, {kF16, kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {false, {kI8, kU8}, {kI32}, {{8, 8, 16}, {16, 8, 16}, {16, 8, 32}}},
      {false, {kI4}, {kI32}, {{8, 8, 32}, {16, 8, 32}, {16, 8, 64}}},
      {true, {kF16}, {kF16, kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {true, {kBf16}, {kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {true, {kF32}, {kF32}, {{16, 8, 8}, {16, 8, 16}}},
      {true, {kE4m3, kE5m2}, {kF32}, {{16, 8, 64}}},
      {true, {kI8, kU8}, {kI32}, {{16, 8, 32}, {16, 8, 64}}},
      {true, {kI4}, {kI32}, {{16, 8, 64}, {16, 8, 128}}},
  };
  return *kForms;
}

DataType MmaComputeType(const Node& node) {
  const DataType accumulator = node.in[2]->type;
  return accumulator == DataType::kF16 ? DataType::kF32 : accumulator;
}

template <>
FamilySpec DescribeFamily<Family::kMma>() {
  return {.ops = MmaSpecs(),
          .traits = {kMmaTraits.begin(), kMmaTraits.end()},
          .common_traits = {"op:mma"},
          .precedence = 6,
          .usual_rank = 2,
          .layouts = {"row_major", "column_major"},
          .is_instruction = true,
          .backend_ops = [](const Op& /*op*/) { return 2; },
          .lower_tensor = LowerMmaTensor,
          .assess_support = AssessMmaSupport};
}

}  // namespace tensorsift
