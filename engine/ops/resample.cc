// The resample family: pooling of x [N, C, ...] over a window, and upsampling
// of x [N, C, H, W] to twice its height and width.

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>

#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/ops/conv.h"

namespace tensorsift {

namespace {

Dims WindowSizeOf(const Node& node) { return node.op->Get("window", Dims()); }

MaybeViolation CheckResample(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 3, 5));
  TS_ENFORCE(CheckWindow(node));
  TS_ENFORCE(
      CheckList(node, "window", WindowSizeOf(node), node.in[0]->rank() - 2, 1));
  if (node.Result("index") != nullptr &&
      node.op->Get<std::string>("mode", "") != "maxpool")
    return ViolatesInvisibly(Constraint::kAttribute, node.Label(),
                             " has an index, which only maxpool gives");
  TS_ENFORCE(CheckWindowFits(node, *node.in[0], WindowSizeOf(node)));
  return CheckAccumulator(node);
}

std::vector<Dims> InferResampleShape(const Node& node) {
  const Tensor& x = *node.in[0];
  const Dims shape = WindowedShape(node, x, x.dim[1], WindowSizeOf(node));
  return std::vector<Dims>(node.out.size(), shape);
}

int64_t ResampleTerms(const Node& node) {
  return ElementCount(WindowSizeOf(node));
}

MaybeViolation CheckUpsampling(const Node& node) {
  TS_ENFORCE(CheckRanks(node, 4, 4));
  return CheckFloats(node);
}

std::vector<Dims> InferUpsampling(const Node& node) {
  const Dims& x = node.in[0]->dim;
  return {{x[0], x[1], ElementCount({x[2], 2}), ElementCount({x[3], 2})}};
}

bool IsPooling(const Node& node) { return node.op->name == "resample"; }

void AssessResampleSupport(const Node& node, const Topology& topology,
                           Support& support) {
  const Tensor& x = *node.in[0];
  const Tensor* index = node.Result("index");
  support.Cite(kOpConstraints);
  support.Require(x.rank() > 3 && node.op->compute == DataType::kF32,
                  "resampling has rank 4 or 5, and computes in f32");
  support.Require(topology.RoleOf(x) == Role::kInput,
                  "resampling reads an input of the graph");
  support.Require(
      IsGraphInputType(x.type) && IsGraphInputType(node.out[0]->type),
      "its types are f32, f16, bf16, i32, i8 and FP8");
  support.Expect(node.out[0]->type == x.type && topology.nodes().size() == 1,
                 "conversions and epilogues are not spelt out for resampling");
  const Documented channels_last =
      LayoutSupport(node, topology, ChannelsLast(x.rank()));
  if (!IsPooling(node)) {
    support.Require(node.op->name == "upsample_bilinear" &&
                        x.type == DataType::kF32 &&
                        channels_last != Documented::kNo,
                    "upsampling is bilinear, in f32 and NHWC");
    support.Limit(channels_last,
                  "the tensors are packed and aligned to 16 bytes");
    return;
  }
  const bool max = node.op->Get<std::string>("mode", "") == "maxpool";
  support.Require(
      node.op->Get<std::string>("padding_mode", "zero") ==
          (max ? "neg_inf" : "zero"),
      "an average is padded with zeros, and a maximum with minus infinity");
  support.Require(
      index == nullptr ||
          (!IsFloat(index->type) && static_cast<double>(ResampleTerms(node)) <=
                                        FormatOf(index->type).highest + 1),
      "the index is an integer that holds every place in the window");
  const ConvWindow window = WindowOf(node);
  const bool may_be_nchw = window.padding == window.post_padding &&
                           (index == nullptr || index->type != DataType::kI64);
  support.Limit(
      std::max(channels_last,
               may_be_nchw ? LayoutSupport(node, topology, RowMajor(x.rank()))
                           : Documented::kNo),
      "all tensors are packed NHWC, or packed NCHW with symmetric padding");
}

bool PadsPastWindow(const Node& node) {
  const ConvWindow window = WindowOf(node);
  const Dims taps = WindowSizeOf(node);
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    if (std::max(window.padding[axis], window.post_padding[axis]) >= taps[axis])
      return true;
  }
  return false;
}

using N = const Node&;
// clang-format off
constexpr auto kResampleTraits = std::to_array<OpTrait>({
  {kNewTrait, "no_nan", "own values without NaN", false, [](N n) {
     return !n.in[0]->values.empty() && std::ranges::none_of(n.in[0]->values, [](double x) { return std::isnan(x); }); }},
  {63, "padding_past_window", "padding past the window", false, PadsPastWindow},
  {64, "edge_val_pad", "edge padding", true, [](N n) { return n.op->Get<std::string>("padding_mode", "") == "edge_val"; }},
  {65, "neg_inf_pad", "infinite padding", true, [](N n) { return n.op->Get<std::string>("padding_mode", "") == "neg_inf"; }},
  {66, "argmax", "index of the maximum", true, [](N n) { return n.Has("index"); }},
  {kNewTrait, "window_of_one", "window of one element", false, [](N n) { return IsPooling(n) && ResampleTerms(n) == 1; }},
});

std::vector<OpSpec> ResampleSpecs() {
  using enum AttributeSpec::Kind;
  std::vector<OpSpec> specs = {{"resample", Family::kResample, 1, 1,
    {Required(Choice("mode", {"maxpool", "avgpool_include_padding", "avgpool_exclude_padding"},
       {"set_resampling_mode(fe::ResampleMode_t::{mode})", "", "resample_mode", "mode=RESAMPLE_{}"})),
     Required(Optional("window", kIntegers, {"set_window({window})", "", "window", "windowDim"})),
     Optional("stride", kIntegers, {"set_stride({stride})", "", "stride", "stride"}),
     Optional("padding", kIntegers, {"set_pre_padding({padding})", "", "pre_padding", "prePad"}),
     Optional("post_padding", kIntegers, {"set_post_padding({post_padding})", "", "post_padding", "postPad"}),
     Choice("padding_mode", {"zero", "neg_inf", "edge_val"},
       {"set_padding_mode(fe::PaddingMode_t::{padding_mode}_PAD)", "", "padding_mode={}_PAD", "paddingMode={}_PAD"}),
     Optional("index", kResult, {"set_generate_index(true)", "", "Index", "Idx"})},
    CheckResample, InferResampleShape, ResampleTerms,
    {.attributes_class = "Resample", .cpp = "resample({0})",
     .setters = {{"set_generate_index(false)", "", "index"}, {"set_padding_mode(fe::PaddingMode_t::ZERO_PAD)", "", "padding_mode"}},
     .frontend_log = {"RESAMPLE", "X Y", "", "generate_index"}, .backend_log = {"RESAMPLE_FWD", "X Y"},
     .set_defaults = SetWindowDefaults, .finish_import = FinishWindowImport}}};
  for (const std::string mode : {"BILINEAR", "NEAREST"}) {
    // NVIDIA's guide expresses upsampling as a window of 2 with a stride of
    // 1/2. The frontend logs only the numerators of such fractions.
    specs.push_back({"upsample_" + absl::AsciiStrToLower(mode), Family::kResample, 1, 1, {},
      CheckUpsampling, InferUpsampling, FixedTerms<4>,
      {.attributes_class = "Resample", .cpp = "resample({0})",
       .setters = {{"set_resampling_mode(fe::ResampleMode_t::" + mode + ")"}, {"set_padding_mode(fe::PaddingMode_t::EDGE_VAL_PAD)"},
                   {"set_generate_index(false)"}, {"set_window(std::vector<int64_t>{2, 2})"}, {"set_post_padding(std::vector<int64_t>{1, 1})"},
                   {"set_stride(std::vector<cudnnFraction_t>(2, {1, 2}))"}, {"set_pre_padding(std::vector<cudnnFraction_t>(2, {1, 2}))"}},
       .frontend_log = {"RESAMPLE", "X Y", "resample_mode=" + mode,
                        "generate_index padding_mode=EDGE_VAL_PAD window=[2,2] stride=[1,1] pre_padding=[1,1] post_padding=[1,1]"},
       .backend_log = {"RESAMPLE_FWD", "X Y", "mode=RESAMPLE_" + mode,
                       "paddingMode=EDGE_VAL_PAD windowDim=[2,2] stride=[[1,2],[1,2]] prePad=[[1,2],[1,2]] postPad=[1,1]"},
       .returns = {"0", "index"}, .infers_shape = false}});
  }
  return specs;
}
// clang-format on

// Halves a pooling's window, so that the reducer can shrink x below it.
void HalveWindow(Graph& /*graph*/, Op& op) {
  Dims window = op.Get("window", Dims());
  if (window.empty()) return;
  int64_t& widest = *std::ranges::max_element(window);
  widest = (widest + 1) / 2;
  op.attributes["window"] = window;
}

}  // namespace

template <>
FamilySpec DescribeFamily<Family::kResample>() {
  return {.ops = ResampleSpecs(),
          .traits = WithWindowTraits(
              {kResampleTraits.begin(), kResampleTraits.end()}),
          .common_traits = {"op:resample"},
          .simplifications = {HalveWindow},
          .precedence = 4,
          .operands = Operands::kImages,
          .usual_rank = 4,
          .layouts = {"row_major", "channels_last"},
          .may_need_fusion = true,
          .may_leave_unwritten = PadsPastWindow,
          .assess_support = AssessResampleSupport};
}

}  // namespace tensorsift
