#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/conv.h"
#include "engine/graph/layout.h"
#include "engine/graph/mma.h"
#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

// runtime.py.in, which the build turns into a string.
const char* PythonRuntime();

namespace {

std::string Type(DataType type) {
  return "cudnn.data_type." + CudnnTypeName(type);
}

std::string WriteTensor(const Tensor& written, const Topology& topology) {
  const Tensor tensor = AsLowered(written, topology);
  const std::string variable = Variable(written, topology);
  const int uid = topology.IndexOf(written) + 1;
  const std::string alignment =
      tensor.alignment == kDefaultAlignment
          ? ""
          : absl::StrCat("\n    ", variable, ".set_alignment(",
                         tensor.alignment, ")");
  if (topology.RoleOf(written) == Role::kInput) {
    return absl::StrCat(variable, " = graph.tensor(", ToString(tensor.dim),
                        ", ", ToString(tensor.stride), ", ", Type(tensor.type),
                        ", name=", Quoted(tensor.name), ", uid=", uid,
                        tensor.by_value ? ", is_pass_by_value=True)" : ")",
                        alignment);
  }
  return absl::StrCat(
      variable, ".set_dim(", ToString(tensor.dim), ").set_stride(",
      ToString(tensor.stride), ").set_data_type(", Type(tensor.type),
      ").set_uid(", uid, ").set_name(", Quoted(tensor.name), ")",
      tensor.output ? ".set_output(True)" : "",
      tensor.by_value ? ".set_is_pass_by_value(True)" : "", alignment);
}

absl::StatusOr<std::string> WriteKeywords(const Node& node,
                                          const Topology& topology) {
  const Op& op = *node.op;
  if (node.spec->family == Family::kConv) {
    const ConvWindow window = WindowOf(node);
    return absl::StrCat("padding=", ToString(window.padding),
                        ", stride=", ToString(window.stride),
                        ", dilation=", ToString(window.dilation), ", ");
  }
  const std::map<std::string, std::string> keywords = {
      {"lower_clip", "lower_clip"},
      {"upper_clip", "upper_clip"},
      {"lower_clip_slope", "negative_slope"},
      {"scale", "attn_scale"}};
  std::string text = op.name == "sdpa" ? "generate_stats=False, " : "";
  for (const auto& [name, value] : op.attributes) {
    if (keywords.contains(name)) {
      absl::StrAppend(&text, keywords.at(name), "=",
                      Real(std::get<double>(value)), ", ");
    } else if (name == "beta" && op.name.starts_with("swish")) {
      absl::StrAppend(&text, "swish_beta=", Real(std::get<double>(value)),
                      ", ");
    } else if (name == "axis") {
      absl::StrAppend(&text, "axis=", std::get<int64_t>(value), ", ");
    } else if (name == "mode") {
      absl::StrAppend(&text, "mode=cudnn.reduction_mode.",
                      absl::AsciiStrToUpper(std::get<std::string>(value)),
                      ", ");
    } else if (name == "causal") {
      absl::StrAppend(&text, "use_causal_mask=",
                      std::get<bool>(value) ? "True, " : "False, ");
    } else if (name == "bias") {
      absl::StrAppend(&text, "bias=", Variable(*node.Attached(name), topology),
                      ", ");
    } else if (value != Attribute(false) && value != Attribute(1.0)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "NVIDIA's Python binding cannot set '", name, "' of ", node.Label()));
    }
  }
  return text;
}

absl::StatusOr<std::vector<std::string>> WriteOp(const Node& node,
                                                 const Topology& topology) {
  const auto names = [&](const std::vector<const Tensor*>& tensors) {
    return absl::StrJoin(tensors, ", ",
                         [&](std::string* out, const Tensor* tensor) {
                           out->append(Variable(*tensor, topology));
                         });
  };
  const std::string y = names(node.out);
  if (node.spec->family == Family::kMma) {
    const std::string compute = Type(MmaComputeType(node));
    return std::vector{
        absl::StrCat("product = graph.matmul(", names({node.in[0], node.in[1]}),
                     ", compute_data_type=", compute, ").set_data_type(",
                     compute, ")"),
        absl::StrCat(y, " = graph.add(product, ", names({node.in[2]}),
                     ", compute_data_type=", compute, ")")};
  }
  const absl::StatusOr<std::string> keywords = WriteKeywords(node, topology);
  if (!keywords.ok()) return keywords.status();
  const std::string function =
      absl::StrReplaceAll(node.op->name, {{"_fwd", ""}, {"_bwd", "_backward"}});
  return std::vector{
      absl::StrCat(y, function == "sdpa" ? ", _" : "", " = graph.", function,
                   "(", names(node.in), ", ", *keywords,
                   "compute_data_type=", Type(node.op->compute), ")")};
}

}  // namespace

const Dialect& PythonDialect() {
  static constexpr Dialect kDialect = {PythonRuntime, "    ",     "[",
                                       "]",           "math.inf", "math.nan",
                                       WriteOp,       WriteTensor};
  return kDialect;
}

}  // namespace tensorsift
