#include "fuzz/import/backend_graph.h"

#include <algorithm>
#include <cfloat>
#include <map>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/graph/status_macros.h"
#include "fuzz/import/frontend_graph.h"
#include "fuzz/import/frontend_ops.h"

namespace tensorsift {
namespace {

using Json = nlohmann::json;

// Each list has words "backend's=frontend's", or one word for both.
struct Operation {
  absl::string_view name;
  absl::string_view tag;
  absl::string_view in;
  absl::string_view out;
  absl::string_view keys;
};

constexpr absl::string_view kConvKeys =
    "mode=math_mode pad=pre_padding pad_lower=pre_padding "
    "pad_upper=post_padding stride dilation";
// clang-format off
constexpr auto kOperations = std::to_array<Operation>({
    {"CONVOLUTION_FORWARD", "CONV_FPROP", "X W", "Y", kConvKeys},
    {"CONVOLUTION_BACKWARD_DATA", "CONV_DGRAD", "dY=DY W", "dX=DX", kConvKeys},
    {"CONVOLUTION_BACKWARD_FILTER", "CONV_WGRAD", "dY=DY X", "dW=DW", kConvKeys},
    {"MATMUL", "MATMUL", "matA=A matB=B", "matC=C", ""},
    {"POINTWISE", "POINTWISE", "X=IN_0 B=IN_1 T=IN_2 dY=IN_0", "Y=OUT_0 dX=OUT_0",
     "pointwiseMode=mode axis lowerClip=relu_lower_clip upperClip=relu_upper_clip "
     "lowerClipSlope=relu_lower_clip_slope alpha=elu_alpha beta=swish_beta"},
    {"REDUCTION", "REDUCTION", "X", "Y", "reductionOp=mode isDeterministic=is_deterministic"},
    {"RESHAPE", "RESHAPE", "X", "Y", ""},
    {"SLICE", "SLICE", "X", "Y", "startIndices=start limitIndices=limit strides=step"},
    {"CONCAT", "CONCATENATE", "", "outputDesc=Y", "axis inplaceIndex=in_place_index"},
    {"RESAMPLE_FWD", "RESAMPLE", "X", "Y Idx=Index",
     "mode=resample_mode paddingMode=padding_mode windowDim=window prePad=pre_padding "
     "postPad=post_padding stride"},
    {"SDPA_FWD", "SDPA",
     "Q K V scale=Attn_scale pageTableK=Page_table_K pageTableV=Page_table_V "
     "seqLenQ=SEQ_LEN_Q seqLenKV=SEQ_LEN_KV", "O stats=Stats", ""},
    {"NORM_FORWARD", "",
     "X Scale=SCALE Bias=BIAS epsilonDesc=EPSILON InRunningMean=PREV_RUNNING_MEAN "
     "InRunningVar=PREV_RUNNING_VAR expavgfactorDesc=MOMENTUM",
     "Y Mean=MEAN InvVariance=INV_VARIANCE OutRunningMean=NEXT_RUNNING_MEAN "
     "OutRunningVar=NEXT_RUNNING_VAR", "mode fmode=forward_phase"},
    {"NORM_BACKWARD", "", "DY X Scale=SCALE Mean=MEAN InvVariance=INV_VARIANCE",
     "DX DScale=DSCALE DBias=DBIAS", "mode"},
    {"GEN_STATS", "GENSTATS", "X", "Sum=SUM SqSum=SQ_SUM", ""},
    {"BN_BWD_WEIGHTS", "DBN_WEIGHT",
     "xDesc=X dyDesc=DY BNmeanDesc=MEAN BNscaleDesc=SCALE BNinvstdDesc=INV_VARIANCE",
     "dGammaDesc=DSCALE dBetaDesc=DBIAS eqDyScaleDesc=EQ_SCALE_DY eqXScaleDesc=EQ_SCALE_X "
     "eqBiasDesc=EQ_BIAS", ""},
    {"BLOCK_SCALE_QUANTIZE", "BLOCK_SCALE_QUANTIZE", "X", "Y scale", "block_size"},
    {"BLOCK_SCALE_DEQUANTIZE", "BLOCK_SCALE_DEQUANTIZE", "X scale", "Y", "block_size"},
    {"MOE_GROUPED_MATMUL", "MOE_GROUPED_MATMUL",
     "token=Token weight=Weight firstTokenOffset=FirstTokenOffset tokenIndex=TokenIndex",
     "output=Output", "mode"},
});
// clang-format on

std::string Bare(const Json& name) {
  const std::string whole = name;
  absl::string_view text = whole;
  absl::ConsumeSuffix(&text, "_DESCRIPTOR");
  absl::ConsumePrefix(&text, "CUDNN_");
  for (const char* kind : {"BACKEND_OPERATION_", "POINTWISE_", "REDUCE_TENSOR_",
                           "RESAMPLE_", "MOE_GROUPED_MATMUL_MODE_"}) {
    if (absl::ConsumePrefix(&text, kind)) break;
  }
  return std::string(text);
}

// Takes the listed keys out of `from`.
Json Take(Json& from, absl::string_view list) {
  Json taken = Json::object();
  for (absl::string_view word : absl::StrSplit(list, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> names = absl::StrSplit(word, '=');
    const auto found = from.find(names.first);
    if (found == from.end()) continue;
    taken[names.second.empty() ? names.first : names.second] = *found;
    from.erase(found);
  }
  return taken;
}

absl::Status RespellValues(Json& node) {
  for (Json& value : node) {
    if (value.is_string()) value = Bare(value);
    if (!value.is_array()) continue;
    for (Json& fraction : value) {
      if (!fraction.is_array()) continue;
      if (fraction.at(1) != 1)
        return Unfit("the case format has no fractional window");
      fraction = Json(fraction.at(0));
    }
  }
  // The backend logs ReLU's defaults, which a case leaves out.
  for (const char* key : {"relu_lower_clip", "relu_lower_clip_slope"}) {
    if (node.value(key, Json()) == 0) node.erase(key);
  }
  if (node.value("relu_upper_clip", 0.0) >= FLT_MAX)
    node.erase("relu_upper_clip");
  return absl::OkStatus();
}

void TagNorm(bool backward, Json& node) {
  const std::string mode = node.at("mode");
  node["tag"] = mode != "BATCH_NORM" ? mode + (backward ? "_BPROP" : "")
                : backward           ? "DBN"
                                     : "BATCHNORM";
  if (backward || node["tag"] != "BATCHNORM" ||
      node["forward_phase"] != "NORM_FWD_INFERENCE")
    return;
  node["tag"] = "BATCHNORM_INFERENCE";
  node["inputs"].update(Take(node["outputs"], "MEAN INV_VARIANCE"));
}

// Whether a key that is left over changes nothing.
bool IsNeutral(const std::string& key, const Json& value) {
  if (key.starts_with("alpha")) return value == 1;
  return IsUnset(value) || key == "groupCount" || key == "nbSpatialDims" ||
         key == "nanOpt";
}

absl::StatusOr<Json> RespellNode(Json logged) {
  const std::string name = Bare(logged.at("operation"));
  logged.erase("operation");
  const auto* operation =
      std::ranges::find(kOperations, absl::string_view(name), &Operation::name);
  if (operation == kOperations.end())
    return Unfit("the case format has no op ", name);
  Json node = Take(logged, operation->keys);
  TS_RETURN_IF_ERROR(RespellValues(node));
  node.update(Take(logged,
                   "mathPrec=compute_data_type compType=compute_data_type "
                   "computeType=compute_data_type"));
  // A backward mode takes dy, and then x.
  Json inputs = name == "POINTWISE" && logged.contains("dY")
                    ? Take(logged, "X=IN_1")
                    : Json::object();
  inputs.update(Take(logged, operation->in));
  for (const Json& part : logged.value("inputDescs", Json::array()))
    inputs[absl::StrCat(inputs.size())] = part;
  logged.erase("inputDescs");
  node.update({{"tag", std::string(operation->tag)},
               {"inputs", inputs},
               {"outputs", Take(logged, operation->out)}});
  if (operation->tag.empty()) TagNorm(name == "NORM_BACKWARD", node);
  for (const auto& [key, value] : logged.items()) {
    if (!IsNeutral(key, value))
      return Unfit("the case format has no ", key, " ", value.dump(), " in ",
                   name);
  }
  return node;
}

absl::Status AddTensor(const Json& logged, Json& tensors) {
  if (logged.value("vectCount", 1) != 1)
    return Unfit("the case format has no vectorised tensor");
  tensors.push_back({{"uid", logged.at("name")},
                     {"data_type", logged.at("dataType")},
                     {"dim", logged.at("dim")},
                     {"stride", logged.at("stride")},
                     {"is_virtual", logged.at("isVirtual")},
                     {"is_pass_by_value", logged.at("isByValue")},
                     {"alignment", logged.at("ptrAlignment")}});
  if (const Json order = logged.value("reordering", Json());
      !order.is_null() && order != "CUDNN_TENSOR_REORDERING_NONE")
    tensors.back()["reordering_type"] = order;
  return absl::OkStatus();
}

absl::StatusOr<Json> Respell(const Json& logged) {
  Json graph = {{"context",
                 {{"compute_data_type", "FLOAT"},
                  {"is_dynamic_shape_enabled",
                   logged.value("isDynamicShapeEnabled", false)}}},
                {"tensors", Json::array()},
                {"nodes", Json::array()}};
  for (const Json& tensor : logged.at("tensors")) {
    const Json offsets = tensor.value("isRagged", Json::array());
    for (const Json& offset : offsets)
      TS_RETURN_IF_ERROR(AddTensor(offset, graph["tensors"]));
    TS_RETURN_IF_ERROR(AddTensor(tensor, graph["tensors"]));
    if (!offsets.empty())
      graph["tensors"].back()["ragged_offset_uid"] = offsets.at(0).at("name");
  }
  for (const Json& logged_node : logged.at("nodes")) {
    TS_ASSIGN_OR_RETURN(Json node, RespellNode(logged_node));
    graph["nodes"].push_back(std::move(node));
  }
  return graph;
}

}  // namespace

absl::StatusOr<Imported> ImportBackendGraph(const Json& logged) {
  try {
    if (IsAttentionTakenApart(logged))
      return Unfit(
          "this is attention taken apart, without its scale and masks; the "
          "frontend's log has it whole");
    TS_ASSIGN_OR_RETURN(const Json graph, Respell(logged));
    return ImportFrontendGraph(graph);
  } catch (const Json::exception& error) {
    return Unfit("this is not a graph as cuDNN logs it: ", error.what());
  }
}

bool IsAttentionTakenApart(const Json& logged) {
  if (!logged.contains("nodes")) return false;
  const auto count = [&](const char* key, const char* value) {
    return std::count_if(logged.at("nodes").begin(), logged.at("nodes").end(),
                         [&](const Json& node) {
                           return node.contains(key) && node.at(key) == value;
                         });
  };
  // Newer cuDNNs keep one node, and hang its softmax and masks on it.
  const bool has_parts =
      std::any_of(logged.at("nodes").begin(), logged.at("nodes").end(),
                  [](const Json& node) { return node.contains("softmax"); });
  if (has_parts ||
      count("operation",
            "CUDNN_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR") > 0)
    return true;
  return count("operation", "CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR") >= 2 &&
         count("pointwiseMode", "CUDNN_POINTWISE_EXP") > 0;
}

}  // namespace tensorsift
