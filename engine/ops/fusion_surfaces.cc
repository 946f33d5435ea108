// Checks a graph against the three support surfaces of cuDNN's runtime fusion
// engines, and against the precompiled patterns. One of them must admit the
// whole graph: a prologue, at most one matmul or convolution, and an epilogue.
// NVIDIA's lists end at Hopper and its summary says "9.0 and later", so later
// GPUs are treated as Hopper.

#include <algorithm>
#include <numeric>
#include <vector>

#include "engine/graph/family.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/conv.h"
#include "engine/ops/pointwise.h"

namespace tensorsift {
namespace {

using enum DataType;
using Patterns = std::vector<absl::string_view>;

// A graph divided into its main op (a matmul or convolution), the prologue that
// computes that op's operands, and the epilogue.
struct Fusion {
  explicit Fusion(const Topology& of)
      : topology(of), fed_operands(of.graph().tensors.size()) {
    for (const Node& node : of.nodes()) {
      if (node.spec->family != Family::kMatmul &&
          node.spec->family != Family::kConv)
        continue;
      ++main_count;
      main = &node;
    }
    if (main == nullptr) return;
    if (IsConv()) groups = PartsOf(*main).x.dim[1] / PartsOf(*main).w.dim[1];
    for (int operand : {0, 1})
      fed_operands[of.IndexOf(*main->in[operand])] |= 1 << operand;
    for (auto node = of.nodes().rbegin(); node != of.nodes().rend(); ++node) {
      for (const Tensor* in : node->in)
        fed_operands[of.IndexOf(*in)] |= OperandsFedBy(*node);
    }
  }

  // Returns a mask in which bit i is set if operand i of the main op depends on
  // this tensor or node. The mask is 0 in the epilogue.
  int OperandsFedBy(const Tensor& tensor) const {
    return fed_operands[topology.IndexOf(tensor)];
  }
  int OperandsFedBy(const Node& node) const {
    return OperandsFedBy(*node.out[0]);
  }
  bool MainIs(const char* name) const {
    return main != nullptr && main->op->name == name;
  }
  bool IsGradient() const {
    return MainIs("conv_dgrad") || MainIs("conv_wgrad");
  }
  bool IsConv() const { return main != nullptr && !MainIs("matmul"); }

  const Topology& topology;
  // The mask that OperandsFedBy describes, for each tensor by its index.
  std::vector<int> fed_operands;
  const Node* main = nullptr;
  int main_count = 0;
  int64_t groups = 1;
};

// Returns the alignment in bytes that every row of the tensor has. NVIDIA's
// guide gives alignments for each convolution group, so they are taken to apply
// to every row, and not only to the pointer.
int64_t RowAlignment(const Tensor& tensor, int fastest, int64_t groups) {
  const int64_t bytes = ElementBytes(tensor.type);
  if (ElementCount(tensor.dim) == 1) return tensor.alignment;
  int64_t alignment = std::gcd(
      tensor.alignment,
      std::max<int64_t>(tensor.dim[fastest] / groups, 1) % 256 * bytes);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (axis != fastest && tensor.dim[axis] > 1)
      alignment = std::gcd(alignment, tensor.stride[axis] % 256 * bytes);
  }
  return alignment;
}

// Checks a fusion against one support surface. `level` is the surface's number
// in NVIDIA's guide: 70, 80 or 90.
class SurfaceChecker {
 public:
  SurfaceChecker(int level, const Fusion& fusion, const Platform& platform)
      : level_(level),
        fusion_(fusion),
        topology_(fusion.topology),
        support_(platform),
        rank_(topology_.nodes().back().out[0]->rank()) {}

  Support Assess() && {
    support_.Cite(level_ == 90   ? kSurface90
                  : level_ == 80 ? kSurface80
                                 : kSurface70);
    support_.Require(fusion_.main_count <= 1,
                     "a graph has at most one matmul or convolution");
    support_.Require(
        rank_ >= 3 && rank_ <= 5 &&
            (fusion_.main == nullptr || fusion_.IsConv() == (rank_ > 3)),
        "a matmul has rank 3, a convolution 4 or 5, and other ops one of "
        "those");
    if (support_.documented() == Documented::kNo) return support_;
    if (fusion_.main != nullptr) AssessMainOp(*fusion_.main);
    for (const Node& node : topology_.nodes()) {
      if (node.spec->family == Family::kPointwise) AssessPointwise(node);
      if (node.spec->family == Family::kReduction) AssessReduction(node);
      if (node.op->name == "genstats")
        support_.Require(level_ == 70,
                         "genstats is in surface 70's epilogue alone");
      if (fusion_.OperandsFedBy(node) != 0) AssessPrologue(node);
    }
    AssessTypes();
    AssessLayouts();
    return support_;
  }

 private:
  bool HasEpilogue() const { return &topology_.nodes().back() != fusion_.main; }
  bool Reduces() const { return topology_.Has(Family::kReduction); }

  void AssessMainOp(const Node& node) {
    support_.Require(level_ != 90 || !fusion_.MainIs("conv_dgrad") ||
                         !AnyAbove(WindowOf(node).stride, 1),
                     "surface 90 has no strided dgrad");
    support_.Require(
        fusion_.groups == 1 ||
            (level_ > 70 && !Reduces() &&
             !(fusion_.MainIs("conv_dgrad") && HasEpilogue())),
        "groups need surface 80 or 90, no reduction, and no epilogue after "
        "dgrad");
    const DataType type = node.in[0]->type;
    const DataType compute = node.op->compute;
    const int sm = support_.platform().sm;
    support_.Require(
        type == kI8 ? compute == kI32 && !(level_ == 70 && fusion_.IsGradient())
        : IsFp8(type)
            ? compute == kF32 && (level_ == 90 || (level_ == 80 && sm == 89))
            : IsCommonFloat(type) &&
                  (compute == kF32 || (compute == kF16 && type == kF16)),
        "a product sums f32, f16, bf16 or FP8 in f32, f16 also in f16, and i8 "
        "in i32; FP8 needs surface 90, or Ada");
    support_.Expect(node.in[1]->type == type,
                    "operands of two types are shown only with a cast");
    support_.Require(level_ > 70 || !fusion_.MainIs("matmul") ||
                         node.in[0]->dim[0] == node.in[1]->dim[0],
                     "surface 70 broadcasts no batch");
  }

  void AssessPrologue(const Node& node) {
    support_.Require(!node.out[0]->output,
                     "the tensors within a prologue are virtual");
    if (node.spec->family != Family::kPointwise) {
      support_.Require(node.spec->family != Family::kReduction,
                       "a reduction comes last");
      return;
    }
    const int operand = fusion_.MainIs("conv_wgrad") ? 2 : 1;
    support_.Require(
        fusion_.OperandsFedBy(node) == operand ||
            (fusion_.MainIs("matmul") && level_ > 70),
        "a prologue is on the data, and only a matmul's on both operands");
    if (level_ > 70) {
      support_.Require(!fusion_.MainIs("conv_wgrad"),
                       "surface 90 has no prologue of wgrad");
      return;
    }
    std::vector<std::string> names;
    for (const Node& other : topology_.nodes()) {
      if (fusion_.OperandsFedBy(other) != 0) names.push_back(other.op->name);
    }
    const auto has_allowed_type = [&](const Tensor* in) {
      return in->type == kF16 ||
             (fusion_.MainIs("matmul") && in->dim != node.out[0]->dim);
    };
    support_.Require(
        std::ranges::all_of(node.in, has_allowed_type) &&
            (fusion_.MainIs("matmul") ||
             (!fusion_.MainIs("conv_dgrad") &&
              names == std::vector<std::string>{"mul", "add", "relu_fwd"})),
        "surface 70's prologue is in f16, and before fprop or wgrad it is mul, "
        "add and relu");
  }

  // Returns the shapes that the surface allows for a broadcast operand or a
  // reduction's result, as patterns for MatchesShapePattern. An empty list
  // allows any shape.
  Patterns AllowedShapes(bool of_prologue, bool of_reduction) const {
    if (rank_ == 3)
      return level_ > 70 ? Patterns() : Patterns{"1", "xx1", "x1x"};
    if (of_prologue)
      return level_ == 70         ? Patterns{"1x1"}
             : fusion_.groups > 1 ? Patterns{"1"}
                                  : Patterns{"1", "1x1"};
    if (fusion_.MainIs("conv_wgrad")) return {"1", "1x", "x1"};
    Patterns shapes = {"1", "x1x", "1x1"};
    if (fusion_.main == nullptr) shapes.insert(shapes.end(), {"1x", "x1"});
    if (of_reduction && level_ > 70) shapes.emplace_back("x1");
    if (of_reduction && level_ == 90) shapes.emplace_back("xx1");
    return shapes;
  }

  void AssessPointwise(const Node& node) {
    const Dims& whole = node.out[0]->dim;
    const bool of_prologue = fusion_.OperandsFedBy(node) != 0;
    const Patterns shapes = AllowedShapes(of_prologue, /*of_reduction=*/false);
    support_.Require(of_prologue || fusion_.main == nullptr ||
                         whole == fusion_.main->out[0]->dim,
                     "an epilogue keeps the shape of the product");
    for (const Tensor* in : node.in) {
      if (in->dim == whole) continue;
      support_.Require(in != node.in[0] || (of_prologue && level_ > 70),
                       "the first operand is not broadcast");
      support_.Require(node.in.size() < 3,
                       "an op with three inputs does not broadcast");
      support_.Require(
          shapes.empty() || MatchesShapePattern(in->dim, whole, shapes),
          "a broadcast operand has one of the shapes in the surface's table");
      support_.Expect(!node.op->name.ends_with("_bwd"),
                      "broadcasts are shown only going forward");
    }
    const std::string& name = node.op->name;
    const Arithmetic arithmetic = ArithmeticOf(name);
    const DataType compute = node.op->compute;
    const bool takes_i32 = level_ > 70 && arithmetic != Arithmetic::kReal &&
                           !name.starts_with("relu");
    support_.Require(
        arithmetic == Arithmetic::kLogic
            ? compute == (level_ == 70 ? kBool : kI32)
            : compute == kF32 || (compute == kI32 && takes_i32) ||
                  (level_ > 70 && name == "identity" &&
                   compute == node.in[0]->type && compute == node.out[0]->type),
        "a pointwise op computes in f32, some also in i32, and a logical one "
        "in i32 or, on surface 70, in bool");
  }

  void AssessReduction(const Node& node) {
    const Tensor& y = *node.out[0];
    const auto mode = node.op->Get<std::string>("mode", "");
    support_.Require((mode == "add" || mode == "min" || mode == "max") &&
                         y.type == kF32 && node.op->compute == kF32,
                     "a reduction is add, min or max, in f32");
    const auto conflicts = [&](const Node& other) {
      return std::ranges::count(other.in, &y) > 0 ||
             (&other != &node && other.spec == node.spec);
    };
    support_.Require(std::ranges::none_of(topology_.nodes(), conflicts),
                     "there is one reduction, and it comes last");
    const Patterns shapes =
        AllowedShapes(/*of_prologue=*/false, /*of_reduction=*/true);
    support_.Require(rank_ > 3 || fusion_.main != nullptr,
                     "a reduction of rank 3 follows a matmul");
    support_.Require(
        shapes.empty() ? y.dim != node.in[0]->dim
                       : MatchesShapePattern(y.dim, node.in[0]->dim, shapes),
        "a reduction's result has one of the shapes in the surface's table");
  }

  void AssessTypes() {
    const int sm = support_.platform().sm;
    for (const Tensor& tensor : topology_.graph().tensors) {
      const Role role = topology_.RoleOf(tensor);
      const DataType type = tensor.type;
      if (type == kBool && level_ == 70) {
        support_.Expect(role != Role::kInput,
                        "bool is listed for results alone");
      } else if (!topology_.Has(Family::kBlockScale)) {
        support_.Require(
            IsGraphInputType(type) ||
                (role == Role::kOutput && (type == kI64 || type == kU8)),
            "the types are f32, f16, bf16, i32, i8 and FP8, and for outputs "
            "also i64 and u8");
      }
      support_.Require(
          !IsFp8(type) || (level_ == 70 ? fusion_.main == nullptr : sm >= 89),
          "FP8 around a product needs surface 80 or 90, and Ada or later");
    }
  }

  Documented TensorLayoutSupport(const Tensor& tensor, const AxisOrder& order,
                                 int64_t alignment, int64_t groups) const {
    const int fastest = order.back();
    const bool is_packed = IsPacked(tensor, order);
    const bool may_have_gaps =
        level_ > 70 && !(Reduces() && fusion_.OperandsFedBy(tensor) == 0);
    if (!is_packed &&
        !(may_have_gaps && Follows(tensor, order) &&
          (tensor.dim[fastest] == 1 || tensor.stride[fastest] == 1) &&
          FindOverlap(tensor).kind == Overlap::Kind::kNone))
      return Documented::kNo;
    if (RowAlignment(tensor, fastest, groups) < alignment)
      return Documented::kNo;
    // NVIDIA's guide says nothing about the stride of an axis of size 1.
    return is_packed && tensor.stride != PackedStrides(tensor.dim, order)
               ? Documented::kUnknown
               : Documented::kYes;
  }

  int64_t NeededAlignment(const Tensor& tensor) const {
    const bool is_operand = fusion_.OperandsFedBy(tensor) != 0;
    if (level_ == 90) return is_operand ? 16 : 1;
    if (level_ == 80)
      return is_operand && !(fusion_.MainIs("conv_fprop") &&
                             &topology_.nodes().front() == fusion_.main)
                 ? 4
                 : 1;
    const bool is_of_pointwise =
        tensor.output &&
        (fusion_.main == nullptr || &tensor != fusion_.main->out[0]);
    return is_of_pointwise || ElementCount(tensor.dim) == 1 ? 1 : 4;
  }

  // Checks that the epilogue's tensors share one allowed order of axes, and
  // that the tensors of each operand's prologue do.
  void AssessLayouts() {
    for (int part : {0, 1, 2, 3}) {
      std::vector<AxisOrder> orders = {rank_ == 3 ? RowMajor(3)
                                                  : ChannelsLast(rank_)};
      if (rank_ == 3 && !(part == 0 && Reduces()))
        orders.push_back(ColumnMajor(3));
      if (level_ == 70 && fusion_.MainIs("matmul") && part != 0 &&
          fusion_.main->in[0]->type == kI8)
        orders = {part == 1 ? RowMajor(3) : ColumnMajor(3)};
      Documented best = Documented::kNo;
      for (const AxisOrder& order : orders) {
        Documented documented = Documented::kYes;
        for (const Tensor& tensor : topology_.graph().tensors) {
          if (fusion_.OperandsFedBy(tensor) != part ||
              topology_.RoleOf(tensor) == Role::kVirtual ||
              tensor.rank() != rank_)
            continue;
          const bool is_filter =
              fusion_.IsConv() && &tensor == &PartsOf(*fusion_.main).w;
          documented = std::min(
              documented,
              TensorLayoutSupport(tensor, order, NeededAlignment(tensor),
                                  is_filter ? 1 : fusion_.groups));
        }
        best = std::max(best, documented);
      }
      support_.Limit(
          best, part == 0
                    ? "an epilogue is all NHWC, all row-major or all "
                      "column-major, and packed and aligned as the surface asks"
                    : "an operand is NHWC, row-major or column-major, and "
                      "packed and aligned as the surface asks");
    }
  }

  int level_;
  const Fusion& fusion_;
  const Topology& topology_;
  Support support_;
  int rank_;
};

// Checks a graph that is a single convolution. NVIDIA's guide says that its
// support is like that of the legacy functions, which also take NCHW and leave
// other strides to each algorithm. The guide says that the JIT-only
// configuration loses only low alignments.
Support SingleConvSupport(const Node& node, const Topology& topology,
                          const Platform& platform) {
  Support support(platform);
  const int rank = node.in[0]->rank();
  const DataType type = node.in[0]->type;
  support.Cite(kSingleOps);
  support.Expect(rank > 3 && node.in[1]->type == type &&
                     node.out[0]->type == type &&
                     TypeSupport(node) == Documented::kYes,
                 "other ranks and types than 4 or 5 of f32, f16 or bf16 are "
                 "left to the legacy functions' tables");
  support.Expect(
      std::max(LayoutSupport(node, topology, ChannelsLast(rank)),
               LayoutSupport(node, topology, RowMajor(rank))) ==
          Documented::kYes,
      "other layouts than packed NCHW or NHWC are left to each algorithm");
  support.Cite(kJitSection);
  support.Expect(!platform.jit_only ||
                     (PartsOf(node).w.dim[1] * ElementBytes(type) % 4 == 0 &&
                      node.op->name == "conv_fprop"),
                 "JIT-only has the runtime engines' limits");
  return support;
}

// Checks the precompiled pattern of a forward convolution followed by an
// addend, a bias and an activation.
Support ConvBiasActivationSupport(const Fusion& fusion,
                                  const Platform& platform) {
  const std::vector<Node>& nodes = fusion.topology.nodes();
  Support support(platform);
  support.Cite(kPrecompiledFusions);
  support.Require(fusion.MainIs("conv_fprop") &&
                      &nodes.front() == fusion.main && nodes.size() <= 4 &&
                      !platform.jit_only &&
                      fusion.topology.TensorsWith(Role::kOutput).size() == 1,
                  "it is a convolution with a bias and an activation");
  for (const Node& node : nodes) {
    const std::string& name = node.op->name;
    const Dims& whole = node.out[0]->dim;
    support.Require(
        &node == fusion.main ||
            (name == "add" && node.in[0]->dim == whole &&
             MatchesShapePattern(node.in[1]->dim, whole, {"x", "1x1"})) ||
            (name == "relu_fwd" && &node == &nodes.back()),
        "it is a convolution with a bias and an activation");
    support.Limit(std::min(LayoutSupport(node, fusion.topology,
                                         RowMajor(node.out[0]->rank())),
                           TypeSupport(node)),
                  "its sample is packed NCHW");
  }
  support.Expect(nodes.size() == 4 && nodes.back().op->name == "relu_fwd",
                 "in NCHW only the whole chain is shown");
  return support;
}

Support SingleMatmulSupport(const Node& node, const Platform& platform) {
  Support support(platform);
  support.Cite(kBackendReference);
  const auto has_unit_stride = [](const Tensor* matrix) {
    return matrix->stride.back() == 1 ||
           matrix->stride[matrix->rank() - 2] == 1;
  };
  support.Require(node.in[0]->rank() != 3 &&
                      std::ranges::all_of(TensorsOf(node), has_unit_stride),
                  "one of a matrix's last two strides is 1");
  support.Expect(false,
                 "other ranks than 3 are allowed, and on no support surface");
  return support;
}

}  // namespace

void AssessFusionSupport(const Topology& topology, Support& support) {
  const Fusion fusion(topology);
  const Platform& platform = support.platform();
  // The first of several equally good answers is the one reported, so the most
  // lenient surface comes first. Surface 80 has no dgrad or wgrad.
  std::vector<Support> answers;
  for (int level : {80, 90, 70}) {
    if (level <= platform.sm && (level == 70 || fusion.main != nullptr) &&
        !(level == 80 && fusion.IsGradient()))
      answers.push_back(SurfaceChecker(level, fusion, platform).Assess());
  }
  if (topology.nodes().size() > 1) {
    answers.push_back(ConvBiasActivationSupport(fusion, platform));
  } else if (fusion.main != nullptr) {
    answers.push_back(fusion.IsConv()
                          ? SingleConvSupport(*fusion.main, topology, platform)
                          : SingleMatmulSupport(*fusion.main, platform));
  }
  const Support& best =
      *std::ranges::max_element(answers, {}, &Support::documented);
  support.Cite(best.source());
  // Blackwell has more engines for memory-bound graphs, and NVIDIA does not
  // list what they support.
  const bool has_unlisted_engines =
      fusion.main == nullptr && platform.sm >= 100 && support.IsAtLeast(9, 22);
  support.Limit(
      std::max(best.documented(),
               has_unlisted_engines ? Documented::kUnknown : Documented::kNo),
      best.rule());
}

}  // namespace tensorsift
