// Lists the legacy functions with their buffers, and finds the plan of an
// imported graph that makes the logged calls.

#include "fuzz/import/legacy_functions.h"

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "engine/graph/status_macros.h"
#include "engine/legacy/plan.h"
#include "fuzz/import/legacy_ops.h"

namespace tensorsift::importer {
namespace {

// How the calls of one series are found.
struct SeriesRule {
  const char* name = nullptr;
  size_t index = 0;
  const char* link = "";        // The buffer whose address all the calls share.
  const char* descriptor = "";  // An argument that is the same in all of them.
};

struct LegacyFunction {
  const char* name;
  const char* buffers;  // As for LegacyBuilder::Read.
  void (*add)(LegacyBuilder&);
  // The keys of the constants that tell a graph's plans apart.
  const char* plan_keys = "";
  SeriesRule series;
};

constexpr const char* kConvolutionPlan = "algo convDesc.mathType";
constexpr const char* kRnnPlan = "rnnDesc.algo rnnDesc.mathMode";
// clang-format off
constexpr auto kLegacyFunctions = std::to_array<LegacyFunction>({
  {"cudnnBatchNormalizationForwardTraining", "x y scale bias running_mean running_variance mean inv_variance", AddBatchNorm, "mode"},
  {"cudnnBatchNormalizationForwardTrainingEx", "x z y scale bias running_mean running_variance mean inv_variance - -", AddBatchNorm, "mode",
   {"batch norm", 0, "mean", "xDesc"}},
  {"cudnnBatchNormalizationBackward", "x dy dx scale dscale dbias mean inv_variance", AddBatchNormBackward, "mode"},
  {"cudnnBatchNormalizationBackwardEx", "x y dy dz dx scale bias dscale dbias mean inv_variance - -", AddBatchNormBackward, "mode bnOps",
   {"batch norm", 1, "mean", "xDesc"}},
  {"cudnnBatchNormalizationForwardInference", "x y scale bias mean variance", AddBatchNormInference, "mode"},
  {"cudnnRNNForward", "- x y hx hy cx cy - - reserve", AddRnn, kRnnPlan, {"RNN", 0, "reserve", "xDesc"}},
  {"cudnnRNNBackwardData_v8", "- y dy dx hx dhy dhx cx dcy dcx - - reserve", AddRnnBackward, kRnnPlan, {"RNN", 1, "reserve", "xDesc"}},
  {"cudnnRNNBackwardWeights_v8", "- x hx y - - reserve", AddRnnWeightGradients, kRnnPlan, {"RNN", 2, "reserve", "xDesc"}},
  {"cudnnCTCLossInternal", "x labels label_lengths input_lengths loss dx -", AddCtcLoss, "algo"},
  {"cudnnSpatialTfGridGeneratorForward", "theta grid", AddAffineGrid},
  {"cudnnSpatialTfGridGeneratorBackward", "dgrid dtheta", AddAffineGridBackward},
  {"cudnnSpatialTfSamplerForward", "x grid y", AddGridSample},
  {"cudnnSpatialTfSamplerBackward", "x dx dy grid dgrid", AddGridSampleBackward},
  {"cudnnConvolutionForward", "x w - y", AddConvolution, kConvolutionPlan},
  {"cudnnConvolutionBackwardData", "w dy - dx", AddConvolution, kConvolutionPlan},
  {"cudnnConvolutionBackwardFilter", "x dy - dw", AddConvolution, kConvolutionPlan},
  {"cudnnPoolingForward", "x y", AddPooling, "poolingDesc.mode", {"pooling", 0, "y", "poolingDesc"}},
  {"cudnnPoolingBackward", "y dy x dx", AddGradient, "", {"pooling", 1, "y", "poolingDesc"}},
  {"cudnnActivationForward", "x y", AddActivation, "", {"activation", 0, "y", "activationDesc"}},
  {"cudnnActivationBackward", "y dy x dx", AddGradient, "", {"activation", 1, "y", "activationDesc"}},
  {"cudnnSoftmaxForward", "x y", AddSoftmax},
  {"cudnnSoftmaxBackward", "y dy dx", AddSoftmax},
  {"cudnnTransformTensor", "x y", AddTransform},
  {"cudnnAddTensor", "x y", AddSum},
  {"cudnnOpTensor", "a b c", AddOpTensor},
  {"cudnnReduceTensor", "- - x y", AddReduction},
});
// clang-format on

const LegacyFunction* FunctionOf(const LoggedCall& call) {
  const auto* found =
      std::ranges::find_if(kLegacyFunctions, [&](const LegacyFunction& entry) {
        return call.function() == entry.name;
      });
  return found == kLegacyFunctions.end() ? nullptr : found;
}

// Returns the function that the program called. cuDNN logs both of its CTC
// losses under one name.
std::string PublicNameOf(const LoggedCall& call) {
  if (call.function() != "cudnnCTCLossInternal") return call.function();
  return call.Value("isLabelDataOnDevice") == "false" ? "cudnnCTCLoss"
                                                      : "cudnnCTCLoss_v8";
}

// Returns the names of the functions and of the constants in a plan's calls.
std::set<std::string> NamesIn(const legacy::Plan& plan) {
  std::set<std::string> names;
  for (const auto* calls : {&plan.set_up, &plan.calls}) {
    for (const legacy::Call& call : *calls) {
      names.insert(call.function);
      for (const legacy::Argument& argument : call.arguments) {
        if (const auto* constant = std::get_if<legacy::Constant>(&argument))
          names.insert(constant->name);
      }
    }
  }
  return names;
}

// Returns the name of the plan that has all these functions and constants.
absl::StatusOr<std::string> PlanWith(const std::set<std::string>& names,
                                     const Graph& graph) {
  TS_ASSIGN_OR_RETURN(const std::vector<legacy::Plan> plans,
                      legacy::PlansOf(Topology(graph)));
  for (const legacy::Plan& plan : plans) {
    if (std::ranges::includes(NamesIn(plan), names)) return plan.name;
  }
  return CannotImport("no plan of its case has ", absl::StrJoin(names, ", "));
}

}  // namespace

SeriesPlace PlaceOf(const LoggedCall& call) {
  const LegacyFunction* function = FunctionOf(call);
  if (function == nullptr || function->series.name == nullptr) return {};
  // The passes of a batch norm need each other only if it has a ReLU.
  if (!call.Value("bnOps").empty() && !FusesRelu(call)) return {};
  LegacyBuilder builder;
  if (!builder.Read(call, function->buffers)) return {};
  const SeriesRule& series = function->series;
  const uint64_t address = builder.AddressOf(series.link);
  return {address == 0 ? "" : absl::StrCat(series.name, " ", address),
          series.index};
}

bool AgreesWith(const LoggedCall& forward, const LoggedCall& later) {
  const char* descriptor = FunctionOf(later)->series.descriptor;
  return forward.FieldsOf(descriptor) == later.FieldsOf(descriptor);
}

bool IsInnerCall(const LoggedCall& outer, const LoggedCall& inner) {
  const auto addresses = [](const LoggedCall& call) {
    std::set<uint64_t> all = {0};
    for (const LoggedBuffer& buffer : call.buffers())
      all.insert(buffer.address);
    return all;
  };
  // One form of batch norm may hand its arguments on to the other.
  if (outer.function() == inner.function() + "Ex")
    return std::ranges::includes(addresses(outer), addresses(inner));
  if (outer.function() + "Ex" == inner.function())
    return addresses(outer) == addresses(inner);
  // The sampler's backward pass scales dx by beta before it adds to it.
  return outer.function() == "cudnnSpatialTfSamplerBackward" &&
         inner.function() == "cudnnScaleTensor" &&
         std::ranges::includes(addresses(outer), addresses(inner));
}

absl::StatusOr<LegacyImport> ImportLegacyCalls(
    const std::vector<LoggedCall>& calls) {
  LegacyBuilder builder;
  std::set<std::string> names;
  for (const LoggedCall& call : calls) {
    const LegacyFunction* function = FunctionOf(call);
    if (function == nullptr) return CannotImport("no case makes this call");
    if (!builder.Read(call, function->buffers))
      return CannotImport("its record is cut short, or has unknown arguments");
    function->add(builder);
    names.insert(PublicNameOf(call));
    for (const absl::string_view key :
         absl::StrSplit(function->plan_keys, ' ', absl::SkipEmpty()))
      names.insert(builder.Text(std::string(key)));
  }
  TS_ASSIGN_OR_RETURN(Imported imported, builder.Finish());
  TS_ASSIGN_OR_RETURN(std::string plan, PlanWith(names, imported.graph));
  return LegacyImport{std::move(imported), std::move(plan)};
}

}  // namespace tensorsift::importer
