// The matmul family: the product of [..., M, K] and [..., K, N], with the
// leading axes broadcast.

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

// Returns the shape of a tensor that overrides M, N or K: one entry a batch.
Dims OverrideShape(const Node& node) {
  Dims shape = BroadcastShape(node);
  shape.back() = shape[shape.size() - 2] = 1;
  return shape;
}

MaybeViolation CheckMatmul(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 2, kMaxRank));
  const Tensor& a = *node.in[0];
  const Tensor& b = *node.in[1];
  TS_ENFORCE(CheckBroadcast(node, a.rank() - 2));
  if (a.dim.back() != b.dim[b.rank() - 2]) {
    return Violates(Constraint::kShape, node.Label(), " multiplies '", a.name,
                    "' of ", a.dim.back(), " columns by '", b.name, "' of ",
                    b.dim[b.rank() - 2], " rows");
  }
  if (node.op->Get("fast_accumulation", false) &&
      !(IsFp8(a.type) && IsFp8(b.type) && node.op->compute == DataType::kF32))
    return ViolatesInvisibly(
        Constraint::kType, node.Label(),
        " has fast_accumulation, which is for sums of FP8 in f32");
  for (const auto& [name, full] : {std::pair("m_override", a.dim[a.rank() - 2]),
                                   {"n_override", b.dim.back()},
                                   {"k_override", a.dim.back()}}) {
    if (const Tensor* sizes = node.Attached(name)) {
      TS_ENFORCE(CheckShapeIs(node, *sizes, OverrideShape(node)));
      TS_ENFORCE(CheckIndices(node, *sizes, full));
    }
  }
  return CheckAccumulator(node);
}

std::vector<Dims> InferMatmulShape(const Node& node) {
  Dims shape = BroadcastShape(node);
  const int rows = node.in[0]->rank() - 2;
  shape[rows] = node.in[0]->dim[rows];
  shape.back() = node.in[1]->dim.back();
  return {shape};
}

int64_t MatmulTerms(const Node& node) { return node.in[0]->dim.back(); }

void AssessMatmulSupport(const Node& node, const Topology& /*topology*/,
                         Support& support) {
  support.Cite(kBackendReference);
  support.Require(node.attached.empty(),
                  "a matmul's sizes are overridden only inside attention");
}

// Resizes the tensors that override M, N and K to one entry for each batch.
void FitMatmulOperands(Graph& graph, const Node& node) {
  const int rank = node.in[0]->rank();
  if (node.attached.empty() || rank < 2 || node.in[1]->rank() != rank) return;
  const Dims shape = OverrideShape(node);
  for (const auto& [name, sizes] : node.attached)
    Resize(*FindTensor(graph, sizes->name), shape);
}

void FinishMatmulImport(const ImportedOp& imported) {
  if (imported.op.HasOneOf("m_override|n_override|k_override"))
    imported.assumed.insert("the overridden sizes are drawn at random");
}

using N = const Node&;
// clang-format off
constexpr auto kMatmulTraits = std::to_array<OpTrait>({
  {77, "odd_leading_stride", "matrix stride off a multiple of 16", false, [](N n) { return std::ranges::any_of(n.in, HasUnalignedLeadingStride); }},
  {kNewTrait, "fast_accumulation", "fast accumulation", true, [](N n) { return n.op->Get("fast_accumulation", false); }},
  {kNewTrait, "size_override", "overridden sizes", true, [](N n) { return !n.attached.empty(); }},
  {kNewTrait, "one_row", "product of one row", false, [](N n) { return n.in[0]->dim.rbegin()[1] == 1; }},
  {kNewTrait, "one_column", "product of one column", false, [](N n) { return n.in[1]->dim.back() == 1; }},
});

std::vector<OpSpec> MatmulSpecs() {
  return {{"matmul", Family::kMatmul, 2, 1,
    {Optional("fast_accumulation", AttributeSpec::Kind::kFlag,
       {"set_compute_data_type(fe::DataType_t::FAST_FLOAT_FOR_FP8)", "compute_data_type=cudnn.data_type.FAST_FLOAT_FOR_FP8",
        "compute_data_type=FAST_FLOAT_FOR_FP8", "compType=DATA_FAST_FLOAT_FOR_FP8 computeType=DATA_FAST_FLOAT_FOR_FP8 mathPrec=DATA_FAST_FLOAT_FOR_FP8"}),
     Optional("m_override", AttributeSpec::Kind::kTensor, {"set_m_override({m_override})", "", "M_override", "mOverride"}),
     Optional("n_override", AttributeSpec::Kind::kTensor, {"set_n_override({n_override})", "", "N_override", "nOverride"}),
     Optional("k_override", AttributeSpec::Kind::kTensor, {"set_k_override({k_override})", "", "K_override", "kOverride"})},
    CheckMatmul, InferMatmulShape, MatmulTerms,
    {.attributes_class = "Matmul", .cpp = "matmul({inputs})", .python = "matmul({inputs})",
     .frontend_log = {"MATMUL", "A B C"}, .backend_log = {"MATMUL", "matA matB matC"}, .finish_import = FinishMatmulImport}}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kMatmul>() {
  return {.ops = MatmulSpecs(),
          .traits = {kMatmulTraits.begin(), kMatmulTraits.end()},
          .common_traits = {"op:matmul"},
          .precedence = 7,
          .operands = Operands::kMatrices,
          .usual_rank = 3,
          .layouts = {"row_major", "column_major"},
          .sums_products = true,
          .has_generic_fusions = true,
          .mixes_types = FirstTwoTypesDiffer,
          .may_leave_unwritten =
              [](const Node& node) { return !node.attached.empty(); },
          .fit_operands = FitMatmulOperands,
          .assess_support = AssessMatmulSupport};
}

}  // namespace tensorsift
