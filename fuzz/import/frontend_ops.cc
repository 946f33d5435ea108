#include "fuzz/import/frontend_ops.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/graph/op_spec.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/type_names.h"
#include "fuzz/import/imported.h"

namespace tensorsift {
namespace {

using Json = nlohmann::json;

struct Ports {
  absl::string_view tag;
  absl::string_view op;
  absl::string_view in;
  absl::string_view out;
};

constexpr absl::string_view kNormGradient = "DY X SCALE MEAN INV_VARIANCE";
// clang-format off
constexpr auto kPorts = std::to_array<Ports>({
    {"POINTWISE", "", "IN_0 IN_1 IN_2", "OUT_0"},
    {"REDUCTION", "reduction", "X", "Y"},
    {"MATMUL", "matmul", "A B", "C"},
    {"MOE_GROUPED_MATMUL", "moe_grouped_matmul", "Token Weight FirstTokenOffset", "Output"},
    {"CONV_FPROP", "conv_fprop", "X W", "Y"},
    {"CONV_DGRAD", "conv_dgrad", "DY W", "DX"},
    {"CONV_WGRAD", "conv_wgrad", "DY X", "DW"},
    {"RESAMPLE", "resample", "X", "Y"},
    {"RESHAPE", "reshape", "X", "Y"},
    {"SLICE", "slice", "X", "Y"},
    {"TRANSPOSE", "transpose", "X", "Y"},
    {"CONCATENATE", "concatenate", "", "Y"},
    {"BLOCK_SCALE_QUANTIZE", "block_scale_quantize", "X", "Y scale"},
    {"BLOCK_SCALE_DEQUANTIZE", "block_scale_dequantize", "X scale", "Y"},
    {"SDPA", "sdpa", "Q K V", "O"},
    {"SDPA_FWD", "sdpa", "Q K V", "O"},
    {"SDPA_BWD", "sdpa_backward", "Q K V O dO Stats", "dQ dK dV"},
    {"SDPA_FP8_FWD", "sdpa_fp8",
     "Q K V Descale_Q Descale_K Descale_V Descale_S Scale_S Scale_O", "O Amax_S Amax_O"},
    {"SDPA_FP8_BWD", "sdpa_fp8_backward",
     "Q K V O dO Stats Descale_Q Descale_K Descale_V Descale_O Descale_dO Descale_S Descale_dP "
     "Scale_S Scale_dQ Scale_dK Scale_dV Scale_dP",
     "dQ dK dV Amax_dQ Amax_dK Amax_dV Amax_d"},
    {"LAYER_NORM", "layernorm", "X SCALE BIAS EPSILON", "Y"},
    {"INSTANCE_NORM", "instancenorm", "X SCALE BIAS EPSILON", "Y"},
    {"ADA_LAYER_NORM", "adalayernorm", "X SCALE EPSILON", "Y"},
    {"RMS_NORM", "rmsnorm", "X SCALE EPSILON", "Y"},
    {"BATCHNORM", "batchnorm", "X SCALE BIAS EPSILON", "Y MEAN INV_VARIANCE"},
    {"BATCHNORM_INFERENCE", "batchnorm_inference", "X MEAN INV_VARIANCE SCALE BIAS", "Y"},
    {"LAYER_NORM_BPROP", "layernorm_backward", kNormGradient, "DX DSCALE DBIAS"},
    {"INSTANCE_NORM_BPROP", "instancenorm_backward", kNormGradient, "DX DSCALE DBIAS"},
    {"ADA_LAYER_NORM_BPROP", "adalayernorm_backward", kNormGradient, "DX DSCALE DBIAS"},
    {"DBN", "batchnorm_backward", kNormGradient, "DX DSCALE DBIAS"},
    {"RMS_NORM_BPROP", "rmsnorm_backward", "DY X SCALE INV_VARIANCE", "DX DSCALE"},
    {"GENSTATS", "genstats", "X", "SUM SQ_SUM"},
    {"BN_FINALIZE", "bn_finalize", "SUM SQ_SUM SCALE BIAS EPSILON ACCUM_COUNT",
     "EQ_SCALE EQ_BIAS MEAN INV_VARIANCE"},
    {"DBN_WEIGHT", "dbn_weight", "DY X MEAN INV_VARIANCE SCALE",
     "DSCALE DBIAS EQ_SCALE_DY EQ_SCALE_X EQ_BIAS"},
});

// Ports and keys whose attribute is not just their name in lower case.
constexpr auto kRenamed = std::to_array<std::pair<absl::string_view, absl::string_view>>({
    {"SEQ_LEN_Q", "q_lengths"}, {"SEQ_LEN_KV", "kv_lengths"},
    {"Page_table_K", "k_table"}, {"Page_table_V", "v_table"},
    {"SINK_TOKEN", "sink"}, {"DSINK_TOKEN", "dsink"}, {"RNG_DUMP", "mask_dump"},
    {"PREV_RUNNING_MEAN", "running_mean"}, {"PREV_RUNNING_VAR", "running_variance"},
    {"NEXT_RUNNING_MEAN", "next_mean"}, {"NEXT_RUNNING_VAR", "next_variance"},
    {"TokenIndex", "token_index"}, {"pre_padding", "padding"}, {"resample_mode", "mode"},
    {"relu_lower_clip", "lower_clip"}, {"relu_upper_clip", "upper_clip"},
    {"relu_lower_clip_slope", "lower_clip_slope"}, {"elu_alpha", "alpha"},
    {"swish_beta", "beta"}, {"softplus_beta", "beta"},
    {"is_deterministic", "deterministic"}, {"is_deterministic_algorithm", "deterministic"},
    {"alibi_mask", "alibi"}, {"attn_scale_value", "scale"}, {"dropout_probability", "dropout"},
    {"diagonal_alignment", "diagonal"}, {"max_seq_len_kv", "max_keys"},
    {"max_total_seq_len_q", "total_queries"}, {"max_total_seq_len_kv", "total_keys"},
    {"slice_strides", "step"}, {"in_place_index", "in_place"},
});
// clang-format on

std::string AttributeFor(const std::string& key) {
  const auto* renamed =
      std::ranges::find(kRenamed, absl::string_view(key),
                        [](const auto& pair) { return pair.first; });
  return renamed == kRenamed.end() ? absl::AsciiStrToLower(key)
                                   : std::string(renamed->second);
}

// What these say follows from the ports, from the other keys or from the
// version.
bool IsImplied(const std::string& key, const Op& op) {
  static const auto* const kKeys =
      new std::set<std::string>{"tag",
                                "name",
                                "inputs",
                                "outputs",
                                "compute_data_type",
                                "forward_phase",
                                "generate_stats",
                                "generate_index",
                                "mma_core_mode",
                                "implementation",
                                "padding_mask",
                                "causal_mask",
                                "causal_mask_bottom_right",
                                "math_mode",
                                "reshape_mode",
                                "slices",
                                "top_k"};
  return kKeys->contains(key) ||
         (op.name == "reshape" && (key == "dim" || key == "stride")) ||
         (key == "mode" && op.name != "reduction");
}

absl::StatusOr<Attribute> ReadValue(const Json& value,
                                    const AttributeSpec& spec) {
  switch (spec.kind) {
    case AttributeSpec::Kind::kFlag:
      return Attribute(value.get<bool>());
    case AttributeSpec::Kind::kInteger:
      return Attribute(value.get<int64_t>());
    case AttributeSpec::Kind::kIntegers:
      return Attribute(value.get<Dims>());
    case AttributeSpec::Kind::kReal: {
      TS_ASSIGN_OR_RETURN(const double real, ReadLoggedReal(value));
      return Attribute(real);
    }
    default:
      break;
  }
  const std::string choice(absl::StripSuffix(
      absl::AsciiStrToLower(value.get<std::string>()), "_pad"));
  if (std::ranges::count(spec.choices, choice) == 0)
    return Unfit("the case format has no ", spec.name, " ", value.dump());
  return Attribute(choice);
}

absl::Status ReadAttributes(const Json& node, const OpSpec& spec, Op& op) {
  for (const auto& [key, value] : node.items()) {
    if (value.is_null() || value == false ||
        (value.is_array() && value.empty()) || IsImplied(key, op))
      continue;
    if (const AttributeSpec* attribute =
            spec.FindAttribute(AttributeFor(key))) {
      TS_ASSIGN_OR_RETURN(op.attributes[attribute->name],
                          ReadValue(value, *attribute));
    } else if (!IsUnset(value) && spec.family != Family::kPointwise) {
      return Unfit("the case format has no ", key, " ", value.dump(), " in ",
                   op.name);
    } else if (!IsUnset(value) && AttributeFor(key) == key && key != "axis") {
      // A pointwise node has the attributes of every mode, and only its own
      // count.
      return Unfit("the case format has no ", key, " in pointwise ops");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadSpecialAttributes(const Json& node, Op& op) {
  auto& attributes = op.attributes;
  const auto logged = [&](const char* key) { return node.value(key, Json()); };
  if (logged("math_mode") == "CONVOLUTION") attributes["flip"] = true;
  if (logged("reshape_mode") == "LOGICAL") attributes["logical"] = true;
  if (op.name == "moe_grouped_matmul" &&
      (logged("mode") == "SCATTER" || logged("top_k") > 1))
    return Unfit(
        "the case format has no grouped matmul that scatters, or has a top_k "
        "above 1");
  if (node.contains("slices")) {
    Dims start;
    Dims limit;
    for (const Json& range : node.at("slices")) {
      start.push_back(range.at(0));
      limit.push_back(range.at(1));
    }
    attributes["start"] = start;
    attributes["limit"] = limit;
  }
  if (logged("causal_mask_bottom_right") == true)
    attributes["diagonal"] = std::string("bottom_right");
  if (logged("right_bound") == 0 || logged("causal_mask") == true ||
      logged("causal_mask_bottom_right") == true) {
    attributes.erase("right_bound");
    attributes["causal"] = true;
  }
  // Defaults go, so that one graph has one spelling.
  const Dims padding = op.Get("padding", Dims());
  std::erase_if(attributes, [&](const auto& attribute) {
    const auto& [name, value] = attribute;
    const auto* list = std::get_if<Dims>(&value);
    return (name == "diagonal" &&
            value == Attribute(std::string("top_left"))) ||
           (name == "post_padding" && *list == padding) ||
           (name == "step" &&
            std::ranges::count(*list, 1) == std::ssize(*list));
  });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PortedOp> ReadLoggedOp(const Json& node) {
  const std::string tag = node.at("tag");
  const auto* ports =
      std::ranges::find(kPorts, absl::string_view(tag), &Ports::tag);
  if (ports == kPorts.end()) return Unfit("the case format has no op ", tag);
  PortedOp ported;
  Op& op = ported.op;
  op.name = ports->op.empty()
                ? absl::AsciiStrToLower(node.at("mode").get<std::string>())
                : std::string(ports->op);
  const OpSpec* spec = FindOpSpec(op.name);
  if (spec == nullptr ||
      (ports->op.empty() && spec->family != Family::kPointwise))
    return Unfit("the case format has no pointwise mode ", op.name);
  op.in = absl::StrSplit(ports->in, ' ', absl::SkipEmpty());
  op.out = absl::StrSplit(ports->out, ' ');
  while (op.name == "concatenate" && op.in.size() < node.at("inputs").size())
    op.in.push_back(absl::StrCat(op.in.size()));
  if (spec->family == Family::kPointwise) op.in.resize(spec->inputs);

  for (const auto& [side, listed, kind] :
       {std::tuple("inputs", &op.in, AttributeSpec::Kind::kTensor),
        {"outputs", &op.out, AttributeSpec::Kind::kResult}}) {
    for (const auto& [port, reference] : node.at(side).items()) {
      // Attention pays no heed to lengths without this switch.
      const bool unused = port.starts_with("SEQ_LEN_") &&
                          node.value("padding_mask", Json()) == false;
      if (unused || port == "Attn_scale" ||
          std::ranges::count(*listed, port) > 0)
        continue;
      const AttributeSpec* attribute = spec->FindAttribute(AttributeFor(port));
      if (attribute == nullptr || attribute->kind != kind)
        return Unfit("the case format has no ", port, " in ", op.name);
      ported.optional.emplace_back(port, attribute->name);
    }
  }
  TS_RETURN_IF_ERROR(ReadAttributes(node, *spec, op));
  TS_RETURN_IF_ERROR(ReadSpecialAttributes(node, op));
  return ported;
}

absl::StatusOr<double> ReadLoggedReal(const Json& value) {
  if (value.is_number()) return value.get<double>();
  uint32_t bits = 0;
  if (!absl::SimpleHexAtoi(value.get<std::string>(), &bits))
    return Unfit(value.dump(), " is not a float's bits");
  return std::bit_cast<float>(bits);
}

absl::StatusOr<DataType> ReadLoggedType(const Json& name) {
  if (name.is_null())
    return Unfit("a type is set neither on the tensor or op nor on the graph");
  if (const std::optional<DataType> type = TypeSpelt(name.get<std::string>()))
    return *type;
  return Unfit("the case format has no type ", name.dump());
}

bool IsUnset(const Json& value) {
  return value.empty() || value == false || value == 0 || value == "00000000" ||
         value == "NONE";
}

}  // namespace tensorsift
