// The two legacy calls of the CTC loss. One takes its labels and lengths on the
// GPU, and the other on the host.

#include <algorithm>

#include "engine/legacy/plan_builder.h"
#include "engine/ops/ctc.h"

namespace tensorsift::legacy {

namespace {

// Gives a list of integers a space on the GPU, and returns its address.
Argument OnGpu(const Dims& list, Space space, PlanBuilder& plan) {
  plan.SetUp("CountIntegers", {std::ssize(list), BytesResultOf(space)});
  plan.plan().copy_in.push_back(
      {"WriteIntegers", {Handle(), list, AddressOf(space), BytesOf(space)}});
  return AddressOf(space);
}

void OfferCtcLoss(const Node& node, bool deterministic, bool on_host,
                  const Match& match) {
  PlanBuilder plan(match,
                   absl::StrCat("cudnnCTCLoss.", deterministic ? "" : "non-",
                                "deterministic", on_host ? "_host-labels" : ""),
                   {.nondeterministic = !deterministic});
  const CtcLabels lists(node);
  // cuDNN refuses a null list, even if no sequence has a label.
  const Dims labels = Extended(lists.labels, 1, 0);
  const Tensor* gradient = node.Result("gradient");
  const Argument x = plan.Describe(node.in[0], 3);
  const Argument dx = plan.Describe(gradient, 3);
  // PyTorch always gives 255 as the longest label, so that is the least here.
  constexpr int64_t kUsualLongestLabel = 255;
  const Descriptor loss = plan.Describe(
      "CTCLoss", "cudnnSetCTCLossDescriptor_v9",
      {ConstantOf(node.op->compute).value_or(Constant()),
       Constant{"CUDNN_LOSS_NORMALIZATION_SOFTMAX"},
       Constant{"CUDNN_CTC_SKIP_OOB_GRADIENTS"},
       std::max(std::ranges::max(lists.label_lengths), kUsualLongestLabel)});
  const Constant algorithm{deterministic
                               ? "CUDNN_CTC_LOSS_ALGO_DETERMINISTIC"
                               : "CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC"};
  if (on_host) {
    plan.SetUp(
        "cudnnGetCTCLossWorkspaceSize",
        {Handle(), x, dx, labels, lists.label_lengths, lists.input_lengths,
         algorithm, loss, BytesResultOf(Space::kWorkspace)});
    plan.Launch(
        "cudnnCTCLoss",
        {Handle(), x, plan.Data(node.in[0]), labels, lists.label_lengths,
         lists.input_lengths, plan.Data(node.out[0]), dx, plan.Data(gradient),
         algorithm, loss, AddressOf(Space::kWorkspace),
         BytesOf(Space::kWorkspace)});
  } else {
    plan.SetUp(
        "cudnnGetCTCLossWorkspaceSize_v8",
        {Handle(), algorithm, loss, x, dx, BytesResultOf(Space::kWorkspace)});
    plan.Launch("cudnnCTCLoss_v8",
                {Handle(), algorithm, loss, x, plan.Data(node.in[0]),
                 OnGpu(labels, Space::kLabels, plan),
                 OnGpu(lists.label_lengths, Space::kLabelLengths, plan),
                 OnGpu(lists.input_lengths, Space::kInputLengths, plan),
                 plan.Data(node.out[0]), dx, plan.Data(gradient),
                 BytesOf(Space::kWorkspace), AddressOf(Space::kWorkspace)});
  }
  plan.Offer();
}

}  // namespace

void MatchCtcLoss(const Node& node, Match& match) {
  match.Take(node);
  match.RequirePacked({node.out[0]}, node.in[0]->type);
  if (!match.Finish(node.op->compute)) return;
  for (const bool deterministic : {true, false}) {
    for (const bool on_host : {false, true})
      OfferCtcLoss(node, deterministic, on_host, match);
  }
}

}  // namespace tensorsift::legacy
