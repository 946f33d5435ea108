// Translates each op that plain PyTorch can express, and says why it cannot
// express the others.

#include "fuzz/reproducer/torch_ops.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/strings/substitute.h>

#include "engine/graph/status_macros.h"
#include "engine/ops/conv.h"
#include "fuzz/reproducer/derived_inputs.h"

namespace tensorsift::reproducer {
namespace {

absl::Status AllowOnlyAttributes(const Node& node,
                                 const std::set<std::string>& names) {
  for (const auto& [name, value] : node.op->attributes) {
    if (!names.contains(name) && value != Attribute(false))
      return CannotExpress(node, " with " + name);
  }
  return absl::OkStatus();
}

std::string List(const Dims& values) {
  return Integers(values, PythonDialect());
}

// Returns the formula of a pointwise op or a matmul, with $0 and $1 for its
// operands. Returns "" for an op that has none.
std::string FormulaOf(absl::string_view name) {
  static const auto* const kFormulas =
      new std::map<absl::string_view, const char*>{
          {"add", "$0 + $1"},
          {"sub", "$0 - $1"},
          {"mul", "$0 * $1"},
          {"div", "$0 / $1"},
          {"add_square", "$0 + $1 * $1"},
          {"max", "torch.fmax($0, $1)"},
          {"min", "torch.fmin($0, $1)"},
          {"pow", "$0 ** $1"},
          {"mod", "torch.fmod($0, $1)"},
          {"identity", "$0"},
          {"neg", "-$0"},
          {"relu_fwd", "F.relu($0)"},
          {"tanh_fwd", "F.tanh($0)"},
          {"sigmoid_fwd", "F.sigmoid($0)"},
          {"elu_fwd", "F.elu($0)"},
          {"gelu_fwd", "F.gelu($0)"},
          {"gelu_approx_tanh_fwd", "F.gelu($0, approximate=\"tanh\")"},
          {"softplus_fwd", "F.softplus($0)"},
          {"swish_fwd", "F.silu($0)"},
          {"matmul", "$0 @ $1"}};
  // These ops are methods of the same name in PyTorch.
  for (const char* method : {"abs", "ceil", "floor", "cos", "sin", "tan", "exp",
                             "log", "sqrt", "rsqrt", "erf", "reciprocal"}) {
    if (name == method) return absl::StrCat("$0.", method, "()");
  }
  const auto found = kFormulas->find(name);
  return found == kFormulas->end() ? "" : found->second;
}

absl::StatusOr<std::string> WriteConv(const Node& node, const Statements& in) {
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(
      node, {"padding", "post_padding", "stride", "dilation"}));
  const auto [padding, stride, dilation, post_padding] = WindowOf(node);
  if (post_padding != padding)
    return CannotExpress(node, " with unequal padding");
  const int axes = node.in[0]->rank() - 2;
  if (axes < 1 || axes > 3) return CannotExpress(node, " of this rank");
  const auto [x, w, y] = PartsOf(node);
  // PyTorch's defaults are left out.
  std::string window;
  if (stride != Dims(axes, 1)) window += ", stride=" + List(stride);
  if (padding != Dims(axes, 0)) window += ", padding=" + List(padding);
  if (dilation != Dims(axes, 1)) window += ", dilation=" + List(dilation);
  if (x.dim[1] != w.dim[1])
    absl::StrAppend(&window, ", groups=", x.dim[1] / w.dim[1]);
  if (node.op->name == "conv_dgrad")
    return absl::Substitute("torch.nn.grad.conv$0d_input($1, $2, $3$4)", axes,
                            List(x.dim), in[1], in[0], window);
  if (node.op->name == "conv_wgrad")
    return absl::Substitute("torch.nn.grad.conv$0d_weight($1, $2, $3$4)", axes,
                            in[1], List(w.dim), in[0], window);
  return absl::Substitute("F.conv$0d($1, $2$3)", axes, in[0], in[1], window);
}

absl::StatusOr<std::string> WriteAttention(const Node& node,
                                           const Topology& topology,
                                           const Statements& in) {
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(node, {"scale", "causal", "bias"}));
  const Op& op = *node.op;
  const bool is_backward = op.name == "sdpa_backward";
  if (node.in[1]->dim[1] != node.in[2]->dim[1])
    return CannotExpress(node, " with unequal heads for keys and values");
  std::string options = Real(static_cast<float>(op.Get("scale", 1.0)));
  if (const Tensor* bias = node.Attached("bias")) {
    if (op.Get("causal", false))
      return CannotExpress(node, " with both a bias and a causal mask");
    options += ", bias=" + Variable(*bias, topology);
  }
  if (op.Get("causal", false)) options += ", causal=True";
  if (!is_backward)
    return absl::Substitute("attention($0, $1, $2, $3)", in[0], in[1], in[2],
                            options);
  const DerivedInputs derived = DerivedInputsOf(node, topology);
  if (derived.first == nullptr || derived.second == nullptr)
    return CannotExpress(
        node,
        " with an output or statistics that are not those of its forward pass");
  return absl::Substitute(
      "gradients(lambda q, k, v: attention(q, k, v, $3), [$0, $1, $2], $4)",
      in[0], in[1], in[2], options, in[4]);
}

absl::StatusOr<std::string> WriteReduction(const Node& node,
                                           const std::string& x) {
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(node, {"mode", "deterministic"}));
  const std::map<std::string, const char*> formulas = {
      {"add", "$0.sum($1, True)"},
      {"avg", "$0.mean($1, True)"},
      {"max", "$0.amax($1, True)"},
      {"min", "$0.amin($1, True)"},
      {"amax", "$0.abs().amax($1, True)"},
      {"norm1", "$0.abs().sum($1, True)"},
      {"norm2", "torch.linalg.vector_norm($0, 2, $1, True)"}};
  const std::string mode = node.op->Get("mode", std::string());
  Dims axes;
  for (int axis = 0; axis < node.out[0]->rank(); ++axis) {
    if (node.out[0]->dim[axis] == 1) axes.push_back(axis);
  }
  if (!formulas.contains(mode) || axes.empty())
    return CannotExpress(node, " of this kind");
  return absl::Substitute(formulas.at(mode), x, List(axes));
}

// PyTorch normalises only over the last axes, so the scale must span exactly
// those.
absl::StatusOr<std::string> WriteNorm(const Node& node, const Statements& in) {
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(node, {}));
  const Dims& dim = node.in[0]->dim;
  const Dims& scale = node.in[1]->dim;
  const auto first =
      std::ranges::find_if(scale, [](int64_t size) { return size != 1; }) -
      scale.begin();
  const Dims shape(dim.begin() + first, dim.end());
  if (shape.empty() || shape != Dims(scale.begin() + first, scale.end()))
    return CannotExpress(node, " over these axes");
  return node.op->name == "rmsnorm"
             ? absl::Substitute("F.rms_norm($0, $1, eps=$3.item()) * $2", in[0],
                                List(shape), in[1], in.back())
             : absl::Substitute("F.layer_norm($0, $1, eps=$4.item()) * $2 + $3",
                                in[0], List(shape), in[1], in[2], in.back());
}

// Writes a ReLU that has either a slope or clips.
absl::StatusOr<std::string> WriteRelu(const Node& node, const std::string& x) {
  const auto attribute = [&](const char* name, const char* absent) {
    const auto* value = node.op->Find<double>(name);
    return value == nullptr ? absent : Real(static_cast<float>(*value));
  };
  if (!node.Has("lower_clip_slope"))
    return absl::Substitute("$0.clamp($1, $2)", x, attribute("lower_clip", "0"),
                            attribute("upper_clip", "None"));
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(node, {"lower_clip_slope"}));
  return absl::Substitute("F.leaky_relu($0, $1)", x,
                          attribute("lower_clip_slope", ""));
}

}  // namespace

absl::Status CannotExpress(const Node& node, const std::string& what) {
  return absl::InvalidArgumentError(
      absl::StrCat("plain PyTorch cannot say ", node.Label(), what));
}

absl::StatusOr<std::string> WriteTorchOp(const Node& node,
                                         const Topology& topology,
                                         TemplateData& sections) {
  Statements in;
  for (const Tensor* tensor : node.in)
    in.push_back(Variable(*tensor, topology));
  return WriteTorchOpOn(in, node, topology, sections);
}

absl::StatusOr<std::string> WriteTorchOpOn(const Statements& in,
                                           const Node& node,
                                           const Topology& topology,
                                           TemplateData& sections) {
  const std::string& name = node.op->name;
  const bool is_conv = node.spec->family == Family::kConv;
  const bool is_attention = name == "sdpa" || name == "sdpa_backward";
  if ((is_conv || name == "matmul") && node.in[0]->type != node.in[1]->type)
    return CannotExpress(node, " on mixed types");
  if (is_conv) return WriteConv(node, in);
  if (is_attention) {
    sections["attention"] = true;
    if (name == "sdpa_backward") sections["gradients"] = true;
    return WriteAttention(node, topology, in);
  }
  if (name == "reduction") return WriteReduction(node, in[0]);
  if (name == "layernorm" || name == "rmsnorm") return WriteNorm(node, in);
  if (name == "relu_fwd" && !node.op->attributes.empty())
    return WriteRelu(node, in[0]);
  TS_RETURN_IF_ERROR(AllowOnlyAttributes(node, {}));
  absl::string_view activation = name;
  const bool is_gradient = absl::ConsumeSuffix(&activation, "_bwd");
  const std::string formula =
      FormulaOf(is_gradient ? absl::StrCat(activation, "_fwd") : name);
  if (formula.empty() || (is_gradient && node.in[0]->dim != node.in[1]->dim))
    return CannotExpress(node, "");
  if (!is_gradient) return absl::Substitute(formula, in.front(), in.back());
  sections["gradients"] = true;
  return absl::StrCat("gradients(lambda x: ", absl::Substitute(formula, "x"),
                      ", [", in[1], "], ", in[0], ")[0]");
}

}  // namespace tensorsift::reproducer
