// The legacy calls that slide a window over an image: the three passes of a
// convolution, with each algorithm and math type as a plan, and pooling.

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "engine/graph/layout.h"
#include "engine/legacy/plan_builder.h"
#include "engine/ops/conv.h"

namespace tensorsift::legacy {

namespace {

// The legacy calls take windows of at least two axes.
constexpr size_t kLeastWindowAxes = kLeastRank - 2;

struct ConvolutionPass {
  const char* name;  // The part of the functions' names that says the pass.
  const char* algorithm_prefix;
  std::vector<std::string> algorithms;
  // The algorithms that add their terms to the output with atomic operations.
  // NVIDIA lists them as not reproducible, and their sums have the output's
  // type.
  std::vector<std::string> atomic;
};

const ConvolutionPass& ConvolutionPassOf(const std::string& op) {
  // clang-format off
  static const auto* const kPasses = new std::map<std::string, ConvolutionPass>{
    {"conv_fprop", {"Forward", "CUDNN_CONVOLUTION_FWD_ALGO_",
      {"IMPLICIT_PRECOMP_GEMM", "IMPLICIT_GEMM", "GEMM", "DIRECT", "FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"}, {}}},
    {"conv_dgrad", {"BackwardData", "CUDNN_CONVOLUTION_BWD_DATA_ALGO_",
      {"1", "0", "FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"}, {"0"}}},
    {"conv_wgrad", {"BackwardFilter", "CUDNN_CONVOLUTION_BWD_FILTER_ALGO_",
      {"1", "0", "3", "FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"}, {"0", "3"}}}};
  // clang-format on
  return kPasses->at(op);
}

// Requires the op's window to be one that a descriptor can hold, and returns
// whether it is. The graph may be invalid in other ways.
bool RequireSymmetricWindow(const Node& node, Match& match) {
  const bool is_well_formed =
      node.in[0]->rank() >= 3 && !CheckWindow(node).has_value();
  match.Require(
      is_well_formed && WindowOf(node).padding == WindowOf(node).post_padding,
      "it pads both ends of an axis alike");
  return is_well_formed;
}

// Returns the name of the filter's format. A filter that is packed in both
// orders takes the order of x.
const char* FilterFormatOf(const Tensor& w, const Tensor& x) {
  const bool channels_last =
      IsPacked(w, ChannelsLast(w.rank())) &&
      (!IsPacked(w, RowMajor(w.rank())) || x.stride[1] < x.stride.back());
  return channels_last ? "CUDNN_TENSOR_NHWC" : "CUDNN_TENSOR_NCHW";
}

// `parts` has the tensors that the call is given, of which `result` is one.
void OfferConvolution(const Node& node, const ConvParts& parts,
                      const Blend& result, const std::string& algorithm,
                      const MathType& math, const Match& match) {
  const ConvolutionPass& pass = ConvolutionPassOf(node.op->name);
  const std::string function = absl::StrCat("cudnnConvolution", pass.name);
  Numerics numerics = math.numerics;
  numerics.fft = algorithm.starts_with("FFT");
  numerics.winograd = algorithm.starts_with("WINOGRAD");
  numerics.nondeterministic = numerics.narrows_sums =
      std::ranges::count(pass.atomic, algorithm) > 0;
  // A kernel that splits a sum scales each part by alpha. That rounds the
  // parts, unless alpha is a power of two and the parts keep their precision.
  const Tensor* alpha = result.alpha.scalar;
  int exponent = 0;
  numerics.regroups_terms =
      alpha != nullptr &&
      (numerics.narrows_sums || alpha->values.empty() ||
       std::abs(std::frexp(alpha->values[0], &exponent)) != 0.5);
  // An atomic sum starts from beta times the output, which may be a fraction
  // although every term is an integer.
  numerics.regroups_terms |=
      numerics.narrows_sums && result.beta.scalar != nullptr;
  PlanBuilder plan(
      match,
      absl::StrCat(
          function, ".",
          absl::StrReplaceAll(absl::AsciiStrToLower(algorithm), {{"_", "-"}}),
          math.suffix),
      numerics);

  const Dims filter = Extended(parts.w.dim, kLeastRank, 1);
  const std::map<const Tensor*, Argument> descriptors = {
      {&parts.x, plan.Describe(&parts.x)}, {&parts.y, plan.Describe(&parts.y)}};
  const Descriptor w = plan.Describe(
      "Filter", "cudnnSetFilterNdDescriptor",
      {ConstantOf(parts.w.type).value_or(Constant()),
       Constant{FilterFormatOf(parts.w, parts.x)}, std::ssize(filter), filter},
      &parts.w);
  const ConvWindow window = WindowOf(node);
  const Descriptor convolution = plan.Describe(
      "Convolution", "cudnnSetConvolutionNdDescriptor",
      {std::ssize(filter) - 2, Extended(window.padding, kLeastWindowAxes, 0),
       Extended(window.stride, kLeastWindowAxes, 1),
       Extended(window.dilation, kLeastWindowAxes, 1),
       Constant{node.op->Get("flip", false) ? "CUDNN_CONVOLUTION"
                                            : "CUDNN_CROSS_CORRELATION"},
       ConstantOf(node.op->compute).value_or(Constant())});
  plan.SetUp(
      "cudnnSetConvolutionGroupCount",
      {convolution,
       std::max<int64_t>(parts.x.dim[1] / std::max<int64_t>(filter[1], 1), 1)});
  plan.SetUp("cudnnSetConvolutionMathType",
             {convolution, Constant{math.constant}});

  // Each function takes its two inputs, and then its result.
  const Argument& x = descriptors.at(&parts.x);
  const Argument& y = descriptors.at(&parts.y);
  using Operand = std::pair<Argument, const Tensor*>;
  std::array<Operand, 3> operands = {
      {{x, &parts.x}, {w, &parts.w}, {y, &parts.y}}};
  if (node.op->name == "conv_dgrad")
    std::ranges::rotate(operands, operands.begin() + 1);
  if (node.op->name == "conv_wgrad") std::swap(operands[1], operands[2]);
  const auto& [first, second, third] = operands;
  const Constant algorithm_constant{pass.algorithm_prefix + algorithm};
  plan.SetUp(absl::StrCat("cudnnGetConvolution", pass.name, "WorkspaceSize"),
             {Handle(), first.first, second.first, convolution, third.first,
              algorithm_constant, BytesResultOf(Space::kWorkspace)});
  plan.Launch(
      function,
      {Handle(), plan.Alpha(result), first.first, plan.Data(first.second),
       second.first, plan.Data(second.second), convolution, algorithm_constant,
       AddressOf(Space::kWorkspace), BytesOf(Space::kWorkspace),
       plan.Beta(result), third.first, plan.Data(third.second)});
  plan.Offer();
}

}  // namespace

void MatchConvolution(const Node& node, Match& match) {
  match.Take(node);
  if (!RequireSymmetricWindow(node, match)) return;
  const Blend result = match.TakeBlend(*node.out[0]);
  Node blended = node;
  blended.out[0] = result.tensor;
  const ConvParts parts = PartsOf(blended);
  match.Require(
      std::ranges::min(parts.w.dim) > 0 &&
          (IsPacked(parts.w, RowMajor(parts.w.rank())) ||
           IsPacked(parts.w, ChannelsLast(parts.w.rank()))),
      "its filter is packed, in row-major order or with the channels last");
  if (!match.Finish(node.op->compute)) return;
  for (const std::string& algorithm :
       ConvolutionPassOf(node.op->name).algorithms) {
    for (const MathType& math : kMathTypes)
      OfferConvolution(node, parts, result, algorithm, math, match);
  }
}

void MatchPooling(const Node& node, Match& match) {
  match.Take(node);
  if (!RequireSymmetricWindow(node, match)) return;
  const auto mode = node.op->Get<std::string>("mode", "");
  const Dims taps = node.op->Get("window", Dims());
  const ConvWindow window = WindowOf(node);
  match.Require(taps.size() == window.padding.size() &&
                    std::ranges::max(taps) <= INT32_MAX && !node.Has("index"),
                "it needs a window, and gives no index");
  match.Require(node.op->Get<std::string>("padding_mode", "zero") ==
                    (mode == "maxpool" ? "neg_inf" : "zero"),
                "it pads a maximum with 'neg_inf', and an average with 'zero'");
  const Node* backward = match.TakeReader(*node.out[0], "resample_backward");
  const Blend y = match.TakeBlend(*node.out[0]);
  const Blend dx = backward == nullptr ? y : match.TakeBlend(*backward->out[0]);
  if (!match.Finish(ComputeTypeFor(*y.tensor))) return;

  using Mode = std::pair<const char*, const char*>;
  std::vector<Mode> modes = {{"max-deterministic", "MAX_DETERMINISTIC"},
                             {"max", "MAX"}};
  if (mode != "maxpool")
    modes = {{"average", mode == "avgpool_include_padding"
                             ? "AVERAGE_COUNT_INCLUDE_PADDING"
                             : "AVERAGE_COUNT_EXCLUDE_PADDING"}};
  const Tensor* x = node.in[0];
  for (const auto& [algorithm, constant] : modes) {
    const bool is_atomic =
        backward != nullptr && absl::string_view(algorithm) == "max";
    // The backward pass adds each window's gradient to beta times the output.
    PlanBuilder plan(
        match, absl::StrCat("cudnnPooling.", algorithm),
        {.narrows_sums = is_atomic,
         .nondeterministic = is_atomic,
         .regroups_terms = backward != nullptr && dx.AddsEarlierContents()});
    const Dims size = Extended(taps, kLeastWindowAxes, 1);
    const Descriptor pooling =
        plan.Describe("Pooling", "cudnnSetPoolingNdDescriptor",
                      {Constant{absl::StrCat("CUDNN_POOLING_", constant)},
                       Constant{"CUDNN_PROPAGATE_NAN"}, std::ssize(size), size,
                       Extended(window.padding, kLeastWindowAxes, 0),
                       Extended(window.stride, kLeastWindowAxes, 1)});
    plan.Launch(
        "cudnnPoolingForward",
        {Handle(), pooling, plan.Alpha(y), plan.Describe(x), plan.Data(x),
         plan.Beta(y), plan.Describe(y.tensor), plan.Data(y.tensor)});
    if (backward != nullptr) {
      const Tensor* dy = backward->in[0];
      plan.Launch("cudnnPoolingBackward",
                  {Handle(), pooling, plan.Alpha(dx), plan.Describe(y.tensor),
                   plan.Data(y.tensor), plan.Describe(dy), plan.Data(dy),
                   plan.Describe(x), plan.Data(x), plan.Beta(dx),
                   plan.Describe(dx.tensor), plan.Data(dx.tensor)});
    }
    plan.Offer();
  }
}

}  // namespace tensorsift::legacy
