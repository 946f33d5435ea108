// The movement family, whose ops move elements and compute nothing: reshape,
// slice, concatenate and transpose.

#include <algorithm>
#include <numeric>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/graph/validator.h"

namespace tensorsift {

namespace {

MaybeViolation CheckReshape(const Node& node) {
  const Tensor& x = *node.in[0];
  const Tensor& y = *node.out[0];
  if (ElementCount(x.dim) != ElementCount(y.dim))
    return Violates(Constraint::kShape, node.Label(), " cannot make ",
                    ToString(y.dim), " of ", ToString(x.dim));
  for (const Tensor* tensor : {&x, &y}) {
    if (!node.op->Get("logical", false) && !IsPacked(*tensor, OrderOf(*tensor)))
      return ViolatesInvisibly(Constraint::kStride, node.Label(),
                               " views one memory in two shapes, so '",
                               tensor->name, "' must be packed");
  }
  return std::nullopt;
}

std::vector<Dims> InferReshape(const Node& node) { return {node.out[0]->dim}; }

MaybeViolation CheckSlice(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  const Tensor& x = *node.in[0];
  const Dims start = node.op->Get("start", Dims());
  const Dims limit = node.op->Get("limit", Dims());
  // The frontend takes starts and limits as pairs, so it cannot be given lists
  // of different lengths.
  if (start.size() != limit.size())
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has a start and a limit of different lengths");
  TS_ENFORCE(CheckList(node, "start", start, x.rank(), 0));
  TS_ENFORCE(CheckList(node, "step", node.op->Get("step", Dims(x.rank(), 1)),
                       x.rank(), 1));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (limit[axis] <= start[axis] || limit[axis] > x.dim[axis])
      return Violates(Constraint::kAttribute, node.Label(), " takes ",
                      start[axis], " to ", limit[axis], " of the ", x.dim[axis],
                      " on axis ", axis, " of '", x.name, "'");
  }
  return std::nullopt;
}

std::vector<Dims> InferSlice(const Node& node) {
  const Dims start = node.op->Get("start", Dims());
  const Dims step = node.op->Get("step", Dims(start.size(), 1));
  Dims shape = node.op->Get("limit", Dims());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = (shape[axis] - start[axis] - 1) / step[axis] + 1;
  return {shape};
}

MaybeViolation CheckConcatenate(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  TS_ENFORCE(CheckAxis(node));
  const auto axis = node.op->Get<int64_t>("axis", 0);
  if (const auto in_place = node.op->Get<int64_t>("in_place", 0);
      in_place < 0 || in_place >= std::ssize(node.in))
    return Violates(Constraint::kAttribute, node.Label(), " has no operand ",
                    in_place, " to leave in place");
  for (const Tensor* part : node.in) {
    Dims shape = node.in[0]->dim;
    shape[axis] = std::min<int64_t>(part->dim[axis], INT32_MAX);
    TS_ENFORCE(CheckShapeIs(node, *part, shape));
  }
  return std::nullopt;
}

std::vector<Dims> InferConcatenate(const Node& node) {
  const auto axis = node.op->Get<int64_t>("axis", 0);
  Dims shape = node.in[0]->dim;
  shape[axis] = 0;
  for (const Tensor* part : node.in) shape[axis] += part->dim[axis];
  return {shape};
}

MaybeViolation CheckTranspose(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 1, kMaxRank));
  const Dims permutation = node.op->Get("permutation", Dims());
  if (std::ranges::is_permutation(permutation, RowMajor(node.in[0]->rank())))
    return std::nullopt;
  return Violates(Constraint::kAttribute, node.Label(), " has permutation ",
                  ToString(permutation),
                  ", which does not name each axis once");
}

std::vector<Dims> InferTranspose(const Node& node) {
  Dims shape = node.op->Get("permutation", Dims());
  for (int64_t& axis : shape) axis = node.in[0]->dim[axis];
  return {shape};
}

// No support surface lists the movement ops, so only the few uses that NVIDIA's
// samples show count as documented.
void AssessMovementSupport(const Node& node, const Topology& topology,
                           Support& support) {
  const std::string& name = node.op->name;
  const Node& first = topology.nodes().front();
  support.Cite(kFrontendChecks);
  support.Require(name != "transpose" || support.IsAtLeast(9, 22),
                  "a transpose needs cuDNN 9.22");
  support.Require(node.in[0]->type == node.out[0]->type ||
                      (name != "slice" && !node.op->Get("logical", false)),
                  "a slice or a logical reshape keeps its type");
  const bool follows_conv =
      name == "concatenate" && first.spec->family == Family::kConv;
  support.Cite(kSurface70);
  support.Require(
      !follows_conv || std::ranges::count(node.in, first.out[0]) > 0,
      "no epilogue has a concatenation, and the sample's follows the "
      "convolution at once");
  const bool before_matmul =
      name == "slice" && !node.Has("step") && topology.Has(Family::kMatmul);
  const bool after_conv =
      follows_conv && node.op->Get<int64_t>("in_place", 0) == 1 &&
      node.in.size() == 2 && node.op->Get<int64_t>("axis", 0) == 1;
  const int rank = node.in[0]->rank();
  support.Cite(kFrontendSamples);
  support.Expect(
      (before_matmul || after_conv) &&
          LayoutSupport(node, topology,
                        after_conv ? ChannelsLast(rank) : RowMajor(rank)) ==
              Documented::kYes,
      "the samples have a slice before a matmul, and a concatenation in place "
      "after a convolution");
}

// Returns the byte offset of a slice's first element in its operand. The
// arithmetic is unsigned because an invalid graph may overflow.
uint64_t StartOfSlice(const Node& node) {
  const Dims start = node.op->Get("start", Dims());
  uint64_t offset = 0;
  for (size_t axis = 0; axis < start.size(); ++axis)
    offset += static_cast<uint64_t>(start[axis]) *
              static_cast<uint64_t>(node.in[0]->stride[axis]);
  return offset * ElementBytes(node.in[0]->type);
}

// Before cuDNN 9.22, a virtual slice is only a pointer into its operand. So its
// strides are left to the frontend, and its alignment is lowered to that of the
// pointer.
void LowerMovementTensor(const Tensor& tensor, const Topology& topology,
                         Tensor& lowered) {
  for (const Node& node : topology.nodes()) {
    if (tensor.output || node.out[0] != &tensor || node.op->name != "slice")
      continue;
    const Tensor& whole = *node.in[0];
    lowered.stride.clear();
    if (node.op->Get("start", Dims()).size() == whole.stride.size() &&
        whole.alignment >= 1)
      lowered.alignment = static_cast<int64_t>(
          std::gcd(StartOfSlice(node), static_cast<uint64_t>(whole.alignment)));
  }
}

void FinishSliceImport(const ImportedOp& imported) {
  if (std::ranges::all_of(imported.op.Get("step", Dims()),
                          [](int64_t step) { return step == 1; }))
    imported.op.attributes.erase("step");
}

using N = const Node&;
// clang-format off
constexpr auto kMovementTraits = std::to_array<OpTrait>({
  {71, "logical_reshape", "logical reshape", true, [](N n) { return n.op->Get("logical", false); }},
  {72, "slice_step", "slice with steps", true, [](N n) { return AnyAbove(n.op->Get("step", Dims()), 1); }},
  {73, "unaligned_slice", "slice off 16 bytes", false, [](N n) { return StartOfSlice(n) % kDefaultAlignment != 0; }},
  {74, "in_place", "operand in place", true, [](N n) { return n.Has("in_place"); }},
  {75, "first_in_place", "first operand in place", false, [](N n) { return n.op->Get<int64_t>("in_place", -1) == 0; }},
  {79, "three_parts", "three or more parts", false, [](N n) { return n.in.size() > 2; }},
});

std::vector<OpSpec> MovementSpecs() {
  using enum AttributeSpec::Kind;
  return {
    {"reshape", Family::kMovement, 1, 1,
     {Optional("logical", kFlag, {"set_reshape_mode(fe::ReshapeMode_t::LOGICAL)", "reshape_mode=cudnn.reshape_mode.LOGICAL", "reshape_mode=LOGICAL"})},
     CheckReshape, InferReshape, FixedTerms<1>,
     {.attributes_class = "Reshape", .cpp = "reshape({0})", .python = "reshape({0})",
      .frontend_log = {"RESHAPE", "X Y", "", "reshape_mode dim stride"}, .backend_log = {"RESHAPE", "X Y"},
      .python_sets_compute = false, .infers_shape = false}},
    {"slice", Family::kMovement, 1, 1,
     {Required(Optional("start", kIntegers, {"", "", "slices[0]", "startIndices"})),
      Required(Optional("limit", kIntegers, {"", "", "slices[1]", "limitIndices"})),
      Optional("step", kIntegers, {"set_strides({step})", "slices={start:limit:step}", "slice_strides", "strides"})},
     CheckSlice, InferSlice, FixedTerms<1>,
     {.attributes_class = "Slice", .cpp = "slice({0})", .python = "slice({0})",
      .setters = {{"set_slices({start:limit})"}, {"", "slices={start:limit}", "step"}},
      .frontend_log = {"SLICE", "X Y"}, .backend_log = {"SLICE", "X Y"}, .finish_import = FinishSliceImport}},
    {"concatenate", Family::kMovement, OpSpec::kOneOrMore, 1,
     {Required(Optional("axis", kInteger, {"set_axis({axis})", "axis={axis}", "axis", "axis"})),
      Optional("in_place", kInteger, {"set_in_place_index({in_place})", "in_place_index={in_place}", "in_place_index", "inplaceIndex"})},
     CheckConcatenate, InferConcatenate, FixedTerms<1>,
     {.attributes_class = "Concatenate", .cpp = "concatenate({list})", .python = "concatenate(inputs={list})",
      .frontend_log = {"CONCATENATE", "inputs Y"}, .backend_log = {"CONCAT", "inputDescs outputDesc"}, .python_sets_compute = false}},
    {"transpose", Family::kMovement, 1, 1,
     {Required(Optional("permutation", kIntegers, {"set_permutation({permutation})", "permutation={permutation}", "permutation"}))},
     CheckTranspose, InferTranspose, FixedTerms<1>,
     {.attributes_class = "Transpose", .cpp = "transpose({0})", .python = "transpose({0})", .frontend_log = {"TRANSPOSE", "X Y"}}}};
}
// clang-format on

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kMovement>() {
  return {.ops = MovementSpecs(),
          .traits = {kMovementTraits.begin(), kMovementTraits.end()},
          .role = FusionRole::kMovement,
          .precedence = 1,
          .has_fixed_rank = true,
          .may_need_fusion = true,
          .may_leave_unwritten = [](N n) { return n.Has("in_place"); },
          .lower_tensor = LowerMovementTensor,
          .assess_support = AssessMovementSupport};
}

}  // namespace tensorsift
