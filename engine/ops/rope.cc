// The RoPE family: rotary position embedding of x [batch, head, row, column] by
// the angles [row, 1, 1, rope_dim]. The last rope_dim columns are rotated in
// pairs, with one column of a pair from each half. The backward pass applies
// the inverse rotation to dy.

#include <algorithm>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/op_constraints.h"

namespace tensorsift {
namespace {

constexpr Source kRopePage = {
    "RoPE", "https://docs.nvidia.com/cudnn/operations/RoPE.md"};

// Returns how many columns are rotated. As in the frontend, a rope_dim of 0
// means all of them.
int64_t RotatedColumns(const Node& node) {
  const auto columns = node.op->Get<int64_t>("rope_dim", 0);
  return columns == 0 ? node.in[0]->dim[3] : columns;
}

MaybeViolation CheckRope(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 4, 4));
  TS_ENFORCE(CheckRealsAreFinite(node));
  const Dims& x = node.in[0]->dim;
  const Tensor& angles = *node.in[1];
  const int64_t rotated = RotatedColumns(node);
  if (rotated < 0 || rotated > x[3] || rotated % 2 != 0)
    return Violates(Constraint::kAttribute, node.Label(), " cannot turn ",
                    rotated, " of ", x[3], " columns in pairs");
  // The table of angles may have more rows than x has.
  TS_ENFORCE(CheckShapeIs(node, angles,
                          {std::max(x[2], angles.dim[0]), 1, 1, rotated}));
  return CheckFloats(node);
}

std::vector<Dims> InferRopeShape(const Node& node) { return {node.in[0]->dim}; }

void FitRopeOperands(Graph& graph, const Node& node) {
  if (node.in[0]->rank() != 4 || RotatedColumns(node) < 1) return;
  // Several RoPE ops, such as those of q and k, may share the table of angles,
  // so it gets the rows of the longest.
  int64_t rows = 1;
  for (const Op& op : graph.ops) {
    if (op.name.starts_with("rope") && op.in[1] == node.in[1]->name &&
        FindTensor(graph, op.in[0])->rank() == 4)
      rows = std::max(rows, FindTensor(graph, op.in[0])->dim[2]);
  }
  Resize(*FindTensor(graph, node.in[1]->name),
         {rows, 1, 1, RotatedColumns(node)});
}

void AssessRopeSupport(const Node& node, const Topology& topology,
                       Support& support) {
  const DataType type = node.in[0]->type;
  support.Cite(kRopePage);
  support.Require(support.IsAtLeast(9, 24), "RoPE needs cuDNN 9.24");
  support.Require(
      Is16BitFloat(type) && node.out[0]->type == type &&
          node.in[1]->type == DataType::kF32 && node.in[0]->dim[3] % 2 == 0,
      "RoPE takes f16 or bf16 with an even head size, and angles in f32");
  support.Expect(
      topology.Has(Family::kAttention) && node.out[0]->output &&
          topology.RoleOf(*node.in[0]) != Role::kVirtual,
      "RoPE is shown only beside attention, and between real tensors");
  const auto is_paged = [](const Node& other) { return other.Has("k_table"); };
  support.Expect(std::ranges::none_of(topology.nodes(), is_paged),
                 "RoPE is not shown on a paged cache");
  const auto has_other_angles = [&](const Node& other) {
    return other.spec->family == Family::kRope && other.in[1] != node.in[1];
  };
  support.Expect(std::ranges::none_of(topology.nodes(), has_other_angles),
                 "q and k are shown with one table of angles");
  support.Expect(LayoutSupport(node, topology, RowMajor(4)) == Documented::kYes,
                 "RoPE is shown in packed BHSD");
}

void FinishRopeImport(const ImportedOp& imported) {
  if (imported.op.Get("output_scale", 0.0) == 1)
    imported.op.attributes.erase("output_scale");
  if (imported.op.Get<int64_t>("rope_dim", 1) == 0)
    imported.op.attributes.erase("rope_dim");
}

using N = const Node&;
// clang-format off
constexpr auto kRopeTraits = std::to_array<OpTrait>({
  {kNewTrait, "partial_rope", "partial rotation", true, [](N n) { return RotatedColumns(n) < n.in[0]->dim[3]; }},
  {kNewTrait, "output_scale", "output scale", true, [](N n) { return n.op->Get("output_scale", 1.0) != 1; }},
});

OpSpec RopeSpec(const std::string& name, const char* tag, const char* ports, const char* backend_tag, const char* backend_ports) {
  using enum AttributeSpec::Kind;
  return {name, Family::kRope, 2, 1,
    {Optional("output_scale", kReal, {"set_output_scale({output_scale})", "output_scale={output_scale}", "output_scale", "outputScale"}),
     Optional("rope_dim", kInteger, {"set_rope_dim({rope_dim})", "rope_dim={rope_dim}", "rope_dim", "ropeDim"})},
    CheckRope, InferRopeShape, FixedTerms<2>,
    {.attributes_class = "RoPE" + name.substr(4), .cpp = name + "({inputs})", .python = name + "({inputs})",
     .frontend_log = {tag, ports}, .backend_log = {backend_tag, backend_ports}, .finish_import = FinishRopeImport, .since = 24}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kRope>() {
  return {.ops = {RopeSpec("rope", "ROPE", "INPUT FREQS OUTPUT", "ROPE_FWD",
                           "X Freqs Y"),
                  RopeSpec("rope_backward", "ROPE_BWD", "DY FREQS DX",
                           "ROPE_BWD", "dY Freqs dX")},
          .traits = {kRopeTraits.begin(), kRopeTraits.end()},
          .common_traits = {"op:rope"},
          .role = FusionRole::kConversion,
          .precedence = 9,
          .operands = Operands::kHeads,
          .usual_rank = 4,
          .layouts = {"bhsd", "bshd"},
          .has_fixed_rank = true,
          .fit_operands = FitRopeOperands,
          .assess_support = AssessRopeSupport};
}

}  // namespace tensorsift
