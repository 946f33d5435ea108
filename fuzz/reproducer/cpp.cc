#include <cstdint>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "engine/graph/conv.h"
#include "engine/graph/mma.h"
#include "fuzz/reproducer/dialect.h"

namespace tensorsift {

// runtime.cc.in, which the build turns into a string.
const char* CppRuntime();

namespace {

std::string Type(DataType type) {
  return "fe::DataType_t::" + CudnnTypeName(type);
}

std::string Integers(const Dims& list) {
  const auto write = [](std::string* out, int64_t value) {
    absl::StrAppend(out,
                    value == INT64_MIN ? "INT64_MIN" : absl::StrCat(value));
  };
  return absl::StrCat("std::vector<int64_t>{", absl::StrJoin(list, ", ", write),
                      "}");
}

std::string WriteTensor(const Tensor& written, const Topology& topology) {
  const Tensor tensor = AsLowered(written, topology);
  const std::string setters = absl::StrCat(
      "set_name(", Quoted(tensor.name), ").set_uid(",
      topology.IndexOf(written) + 1, ").set_data_type(", Type(tensor.type),
      ")\n      .set_dim(", Integers(tensor.dim), ").set_stride(",
      Integers(tensor.stride), ")",
      tensor.alignment == kDefaultAlignment
          ? ""
          : absl::StrCat(".set_alignment(", tensor.alignment, ")"),
      tensor.by_value ? ".set_is_pass_by_value(true)" : "");
  const std::string variable = Variable(written, topology);
  if (topology.RoleOf(written) == Role::kInput)
    return absl::StrCat("auto ", variable,
                        " = graph.tensor(fe::graph::Tensor_attributes().",
                        setters, ");");
  return absl::StrCat(variable, "->", setters,
                      tensor.output ? ".set_output(true);" : ";");
}

std::string Attributes(absl::string_view kind, DataType compute) {
  return absl::StrCat("fe::graph::", kind,
                      "_attributes().set_compute_data_type(", Type(compute),
                      ")");
}

std::string Mode(absl::string_view kind, const std::string& mode) {
  return absl::StrCat(".set_mode(fe::", kind,
                      "Mode_t::", absl::AsciiStrToUpper(mode), ")");
}

std::string PointwiseSetters(const Op& op) {
  std::string setters = Mode("Pointwise", op.name);
  for (const auto& [name, value] : op.attributes) {
    // relu_fwd's lower_clip is set by set_relu_lower_clip, and so on.
    const std::string setter =
        name == "axis"
            ? name
            : absl::StrCat(op.name.substr(0, op.name.find('_')), "_", name);
    absl::StrAppend(&setters, ".set_", setter, "(",
                    name == "axis" ? absl::StrCat(std::get<int64_t>(value))
                                   : Real(std::get<double>(value)),
                    ")");
  }
  return setters;
}

std::string AttentionSetters(const Node& node, const Topology& topology) {
  std::string setters =
      node.op->name == "sdpa" ? ".set_generate_stats(false)" : "";
  if (const auto* scale = node.op->Find<double>("scale"))
    absl::StrAppend(&setters, ".set_attn_scale(static_cast<float>(",
                    Real(*scale), "))");
  if (node.op->Get("causal", false)) setters += ".set_causal_mask(true)";
  if (const Tensor* bias = node.Attached("bias"))
    absl::StrAppend(&setters, ".set_bias(", Variable(*bias, topology), ")");
  return setters;
}

absl::StatusOr<std::vector<std::string>> WriteOp(const Node& node,
                                                 const Topology& topology) {
  const Op& op = *node.op;
  const auto names = [&](const std::vector<const Tensor*>& tensors) {
    return absl::StrJoin(tensors, ", ",
                         [&](std::string* out, const Tensor* tensor) {
                           out->append(Variable(*tensor, topology));
                         });
  };
  const std::string y = names(node.out);
  const auto call = [&](absl::string_view function,
                        const std::string& attributes,
                        absl::string_view suffix = "") {
    return std::vector{absl::StrCat(
        "auto ", node.out.size() > 1 ? "[" + y + "]" : y, " = graph.", function,
        "(", names(node.in), ",\n      ", attributes, ")", suffix, ";")};
  };
  switch (node.spec->family) {
    case Family::kPointwise:
      return call("pointwise",
                  Attributes("Pointwise", op.compute) + PointwiseSetters(op));
    case Family::kReduction:
      return call(
          "reduction",
          Attributes("Reduction", op.compute) +
              Mode("Reduction", op.Get<std::string>("mode", "")) +
              (op.Get("deterministic", false) ? ".set_is_deterministic(true)"
                                              : ""));
    case Family::kMatmul:
      return call("matmul", Attributes("Matmul", op.compute));
    case Family::kConv: {
      const ConvWindow window = WindowOf(node);
      return call(
          "conv_fprop",
          absl::StrCat(Attributes("Conv_fprop", op.compute),
                       "\n          .set_padding(", Integers(window.padding),
                       ").set_stride(", Integers(window.stride),
                       ").set_dilation(", Integers(window.dilation), ")"));
    }
    case Family::kAttention:
      return call(
          op.name,
          Attributes(op.name == "sdpa" ? "SDPA" : "SDPA_backward", op.compute) +
              AttentionSetters(node, topology),
          op.name == "sdpa" ? "[0]" : "");
    case Family::kMma:
      break;
  }
  const DataType compute = MmaComputeType(node);
  return std::vector{
      absl::StrCat("auto ", y, "_product = graph.matmul(",
                   names({node.in[0], node.in[1]}), ", ",
                   Attributes("Matmul", compute), ");"),
      absl::StrCat(y, "_product->set_data_type(", Type(compute), ");"),
      absl::StrCat("auto ", y, " = graph.pointwise(", y, "_product, ",
                   names({node.in[2]}), ", ", Attributes("Pointwise", compute),
                   Mode("Pointwise", "add"), ");")};
}

}  // namespace

const Dialect& CppDialect() {
  static constexpr Dialect kDialect = {CppRuntime, "  ",  "{",     "}",
                                       "INFINITY", "NAN", WriteOp, WriteTensor};
  return kDialect;
}

}  // namespace tensorsift
