#include "engine/graph/pointwise.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/match.h>

#include "engine/graph/op_rules.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/topology.h"
#include "engine/graph/validator.h"

namespace tensorsift {
namespace {

struct ModeGroup {
  int inputs;
  Arithmetic arithmetic;
  std::vector<absl::string_view> modes;
};

const std::vector<ModeGroup>& ModeGroups() {
  static const auto* const kGroups = new std::vector<ModeGroup>{
      {1, Arithmetic::kAny, {"identity"}},
      {3, Arithmetic::kAny, {"binary_select"}},
      {1, Arithmetic::kLogic, {"logical_not"}},
      {2, Arithmetic::kLogic, {"logical_and", "logical_or"}},
      {2,
       Arithmetic::kAny,
       {"cmp_eq", "cmp_neq", "cmp_gt", "cmp_ge", "cmp_lt", "cmp_le", "max",
        "min"}},
      {1,
       Arithmetic::kInteger,
       {"abs", "ceil", "floor", "neg", "relu_fwd", "gen_index"}},
      {2,
       Arithmetic::kInteger,
       {"add", "add_square", "div", "mod", "mul", "sub", "relu_bwd"}},
      {1,
       Arithmetic::kReal,
       {"cos", "erf", "exp", "log", "reciprocal", "rsqrt", "sin", "sqrt", "tan",
        "elu_fwd", "gelu_fwd", "gelu_approx_tanh_fwd", "sigmoid_fwd",
        "softplus_fwd", "swish_fwd", "tanh_fwd"}},
      {2,
       Arithmetic::kReal,
       {"pow", "elu_bwd", "gelu_bwd", "gelu_approx_tanh_bwd", "sigmoid_bwd",
        "softplus_bwd", "swish_bwd", "tanh_bwd"}},
  };
  return *kGroups;
}

std::vector<AttributeSpec> AttributesOf(absl::string_view mode) {
  constexpr auto kReal = AttributeSpec::Kind::kReal;
  if (absl::StartsWith(mode, "relu_")) {
    return {{"lower_clip", kReal},
            {"upper_clip", kReal},
            {"lower_clip_slope", kReal}};
  }
  if (absl::StartsWith(mode, "elu_")) return {{"alpha", kReal}};
  if (absl::StartsWith(mode, "softplus_") || absl::StartsWith(mode, "swish_")) {
    return {{"beta", kReal}};
  }
  if (mode == "gen_index")
    return {{"axis", AttributeSpec::Kind::kInteger, true}};
  return {};
}

MaybeViolation CheckAttributes(const Node& node) {
  if (auto violation = CheckRealsAreFinite(node)) return violation;
  const Op& op = *node.op;
  if (const auto* axis = op.Find<int64_t>("axis");
      axis != nullptr && (*axis < 0 || *axis >= node.in[0]->rank())) {
    return Violates(Rule::kAttribute, node.Label(), " has axis ", *axis,
                    ", but '", node.in[0]->name, "' has rank ",
                    node.in[0]->rank());
  }
  // These two depend on the values alone, and cuDNN promises no check of them.
  if (op.Get("lower_clip", 0.0) > op.Get<double>("upper_clip", FLT_MAX)) {
    return ViolatesUnseen(Rule::kAttribute, node.Label(),
                          " has lower_clip above upper_clip");
  }
  if (absl::StartsWith(op.name, "softplus_") &&
      static_cast<float>(op.Get("beta", 1.0)) == 0) {
    return ViolatesUnseen(Rule::kAttribute, node.Label(),
                          " divides by a beta of 0");
  }
  return std::nullopt;
}

MaybeViolation Check(const Node& node) {
  if (auto violation = CheckRanks(node, 1, kMaxRank)) return violation;
  if (auto violation = CheckBroadcast(node, node.in[0]->rank()))
    return violation;
  const DataType compute = node.op->compute;
  const Arithmetic needed = ArithmeticOf(node.op->name);
  if ((needed == Arithmetic::kReal && !IsFloat(compute)) ||
      (needed == Arithmetic::kInteger && compute == DataType::kBool)) {
    return Violates(Rule::kType, node.Label(), " cannot be computed in ",
                    Name(compute));
  }
  return CheckAttributes(node);
}

std::vector<Dims> Infer(const Node& node) { return {BroadcastShape(node)}; }

int64_t Terms(const Node& /*node*/) { return 1; }

bool HasDocumentedShapes(const Node& node, const Topology& topology) {
  const Dims& whole = node.out[0]->dim;
  if (node.in[0]->dim != whole) return false;
  // Around a matmul any axis may be stretched.
  if (whole.size() == 3 && topology.Has(Family::kMatmul)) return true;
  std::vector<absl::string_view> patterns = {"1", "x"};
  if (whole.size() == 3) {
    patterns.insert(patterns.end(), {"xx1", "x1x"});
  } else {
    patterns.insert(patterns.end(), {"1x1", "x1x"});
    if (!topology.Has(Family::kConv))
      patterns.insert(patterns.end(), {"1x", "x1"});
  }
  return std::ranges::all_of(node.in, [&](const Tensor* tensor) {
    return MatchesPattern(tensor->dim, whole, patterns);
  });
}

Documented IsDocumented(const Node& node, const Topology& topology) {
  const int rank = node.out[0]->rank();
  if (rank < 3 || rank > 5 || !HasDocumentedShapes(node, topology))
    return Documented::kNo;
  if (ArithmeticOf(node.op->name) == Arithmetic::kLogic &&
      IsFloat(node.op->compute)) {
    return Documented::kNo;
  }
  // The guide's broadcasts are those of ops with two operands, going forward.
  const bool unusual =
      node.in.size() == 3 || absl::EndsWith(node.op->name, "_bwd");
  if (unusual && std::ranges::any_of(node.in, [&](const Tensor* in) {
        return in->dim != node.out[0]->dim;
      }))
    return Documented::kUnknown;
  const Documented layout =
      rank == 3 ? std::max(DocumentedLayout(node, topology, RowMajor(3)),
                           DocumentedLayout(node, topology, ColumnMajor(3)))
                : DocumentedLayout(node, topology, ChannelsLast(rank));
  return std::min(layout, DocumentedTypes(node));
}

}  // namespace

Arithmetic ArithmeticOf(absl::string_view mode) {
  for (const ModeGroup& group : ModeGroups()) {
    if (std::ranges::find(group.modes, mode) != group.modes.end())
      return group.arithmetic;
  }
  return Arithmetic::kAny;
}

std::vector<OpSpec> PointwiseSpecs() {
  std::vector<OpSpec> specs;
  for (const ModeGroup& group : ModeGroups()) {
    for (absl::string_view mode : group.modes) {
      specs.push_back({std::string(mode), Family::kPointwise, group.inputs, 1,
                       AttributesOf(mode), Check, Infer, Terms, IsDocumented});
    }
  }
  return specs;
}

}  // namespace tensorsift
