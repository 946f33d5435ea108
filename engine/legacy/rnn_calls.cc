// The legacy calls of an RNN: the forward pass, and after it the gradients of
// the data and of the weights. Each algorithm and math type is a plan.

#include <algorithm>
#include <array>

#include "engine/graph/layout.h"
#include "engine/graph/op_constraints.h"
#include "engine/legacy/plan_builder.h"
#include "engine/ops/rnn.h"

namespace tensorsift::legacy {

namespace {

struct RnnAlgorithm {
  const char* name;
  const char* constant;
  bool runtime_compiled;
};
constexpr auto kRnnAlgorithms = std::to_array<RnnAlgorithm>({
    {"standard", "CUDNN_RNN_ALGO_STANDARD", false},
    {"persist-static", "CUDNN_RNN_ALGO_PERSIST_STATIC", false},
    {"persist-static-small-h", "CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H", false},
    {"persist-dynamic", "CUDNN_RNN_ALGO_PERSIST_DYNAMIC", true},
});

// Writes the plans of one rnn op, and of the rnn_backward after it if there is
// one.
class RnnCalls {
 public:
  RnnCalls(const Node& forward, const Node* backward)
      : forward_(forward),
        backward_(backward),
        sizes_(forward),
        type_(forward.in[0]->type),
        sequences_({forward.in[0], forward.out[0]}) {
    if (backward != nullptr)
      sequences_.insert(sequences_.end(), {backward->in[0], backward->out[0]});
  }

  void RequireLayouts(Match& match) const {
    match.Require(Layout() != nullptr,
                  "x, y and their gradients must all be packed, with either "
                  "the steps or the batch outermost");
    match.Require(!sizes_.packed || !forward_.Has("padding_fill"),
                  "packed sequences have no padding to fill");
    match.Require(!forward_.Has("padding_fill") || type_ == DataType::kF16 ||
                      type_ == DataType::kF32 || type_ == DataType::kF64,
                  "it fills padding only in f16, f32 and f64");
    for (const Node* node : {&forward_, backward_}) {
      if (node == nullptr) continue;
      for (const Tensor* tensor : TensorsOf(*node)) {
        match.Require(tensor->type == type_, "all its tensors have one type");
        if (std::ranges::count(sequences_, tensor) == 0)
          match.RequirePacked({tensor}, type_);
      }
    }
  }

  void Offer(const RnnAlgorithm& algorithm, const MathType& math,
             const Match& match) const {
    Numerics numerics = math.numerics;
    // NVIDIA's release notes say that RNNs may vary between runs, because of
    // cuBLAS.
    numerics.nondeterministic = true;
    PlanBuilder plan(match,
                     absl::StrCat("cudnnRNN.", algorithm.name, math.suffix),
                     numerics);
    plan.plan().runtime_compiled = algorithm.runtime_compiled;
    Descriptors descriptors = {.x = DescribeSequence(*forward_.in[0], plan),
                               .y = DescribeSequence(*forward_.out[0], plan),
                               .h = DescribeState("hx", plan),
                               .c = DescribeState("cx", plan)};
    descriptors.rnn = DescribeRnn(algorithm, math, plan);
    if (algorithm.runtime_compiled)
      plan.SetUp("cudnnBuildRNNDynamic",
                 {Handle(), descriptors.rnn, sizes_.batch});
    WriteForward(descriptors, plan);
    if (backward_ != nullptr) WriteBackward(descriptors, plan);
    plan.Offer();
  }

 private:
  struct Descriptors {
    Descriptor x;
    Descriptor y;
    Descriptor h;
    Descriptor c;
    Descriptor rnn;
  };

  // Returns the name of the layout that all the sequences have, or null.
  const char* Layout() const {
    const auto all_follow = [&](const AxisOrder& order) {
      return std::ranges::all_of(sequences_, [&](const Tensor* tensor) {
        return IsPacked(*tensor, order);
      });
    };
    if (all_follow({0, 1, 2}))
      return sizes_.packed ? "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED"
                           : "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED";
    return all_follow({1, 0, 2}) ? "CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED"
                                 : nullptr;
  }

  Constant Type() const { return ConstantOf(type_).value_or(Constant()); }

  Descriptor DescribeSequence(const Tensor& tensor, PlanBuilder& plan) const {
    Argument fill = Null();
    if (const auto* value = forward_.op->Find<double>("padding_fill");
        value != nullptr && &tensor == forward_.out[0]) {
      Real real = plan.Pointer({.constant = *value}, tensor);
      if (type_ == DataType::kF16) real.as = Real::As::kHalf;
      fill = real;
    }
    return plan.Describe(
        "RNNData", "cudnnSetRNNDataDescriptor",
        {Type(), Constant{Layout()}, sizes_.steps, sizes_.batch, tensor.dim[2],
         Extended(sizes_.lengths, sizes_.batch, sizes_.steps), fill},
        &tensor);
  }

  // The calls need the descriptors of the states even if they get no state.
  Descriptor DescribeState(const char* name, PlanBuilder& plan) const {
    const Dims dim = RnnOperandShape(sizes_, name);
    return plan.Describe("Tensor", "cudnnSetTensorNdDescriptor",
                         {Type(), 3, dim, PackedStrides(dim)});
  }

  Descriptor DescribeRnn(const RnnAlgorithm& algorithm, const MathType& math,
                         PlanBuilder& plan) const {
    constexpr std::array kCells = {"CUDNN_LSTM", "CUDNN_GRU", "CUDNN_RNN_RELU",
                                   "CUDNN_RNN_TANH"};
    constexpr std::array kBiases = {
        "CUDNN_RNN_NO_BIAS", "CUDNN_RNN_SINGLE_INP_BIAS",
        "CUDNN_RNN_SINGLE_REC_BIAS", "CUDNN_RNN_DOUBLE_BIAS"};
    const size_t biases = (forward_.Has("input_bias") ? 1 : 0) +
                          (forward_.Has("hidden_bias") ? 2 : 0);
    const Descriptor dropout = plan.Describe(
        "Dropout", "StartDropout",
        {Handle(), Real{.value = forward_.op->Get("dropout", 0.0)}});
    return plan.Describe(
        "RNN", "cudnnSetRNNDescriptor_v8",
        {Constant{algorithm.constant},
         Constant{kCells.at(static_cast<size_t>(sizes_.cell))},
         Constant{kBiases.at(biases)},
         Constant{sizes_.directions == 2 ? "CUDNN_BIDIRECTIONAL"
                                         : "CUDNN_UNIDIRECTIONAL"},
         Constant{"CUDNN_LINEAR_INPUT"}, Type(),
         ConstantOf(forward_.op->compute).value_or(Constant()),
         Constant{math.constant}, sizes_.inputs, sizes_.hidden, sizes_.outputs,
         sizes_.layers, dropout,
         Constant{sizes_.packed ? "CUDNN_RNN_PADDED_IO_DISABLED"
                                : "CUDNN_RNN_PADDED_IO_ENABLED"}});
  }

  // Appends a CopyWeights for each gate of each pseudo-layer of the weights
  // with this name. `tensor` holds those weights or their gradient, and may be
  // null.
  void CopyWeights(const std::string& name, const Tensor* tensor, Space space,
                   Descriptor rnn, PlanBuilder& plan) const {
    if (tensor == nullptr) return;
    const bool is_in = space == Space::kWeights;
    const int64_t gates = name == "w_projection" ? 1 : sizes_.gates;
    // cuDNN numbers the input's gates, then the state's, then the projection.
    int64_t first_gate = name.find("hidden") != std::string::npos ? gates : 0;
    if (name == "w_projection") first_gate = 2 * sizes_.gates;
    const int64_t first_layer = name == "w_deeper" ? sizes_.directions : 0;
    const int64_t bytes =
        tensor->dim[1] / gates * tensor->dim[2] * ElementBytes(type_);
    Address address = std::get<Address>(plan.Data(tensor));
    for (int64_t part = 0; part < tensor->dim[0] * gates; ++part) {
      address.byte_offset = part * bytes;
      (is_in ? plan.plan().copy_in : plan.plan().copy_out)
          .push_back({"CopyWeights",
                      {Handle(), rnn, first_layer + part / gates,
                       first_gate + part % gates,
                       name.ends_with("bias") ? 1 : 0, BytesOf(space),
                       AddressOf(space), address, bytes, is_in ? 1 : 0}});
    }
  }

  static bool IsWeight(const std::string& name) { return !name.ends_with("x"); }

  // Returns the arguments that end each of the three calls.
  static std::vector<Argument> WithSpaces(std::vector<Argument> arguments,
                                          Space weights) {
    for (const Space space : {weights, Space::kWorkspace, Space::kReserve})
      arguments.insert(arguments.end(), {BytesOf(space), AddressOf(space)});
    return arguments;
  }

  void WriteForward(const Descriptors& descriptors, PlanBuilder& plan) const {
    const auto [x, y, h, c, rnn] = descriptors;
    const bool trains = backward_ != nullptr || forward_.Has("dropout") ||
                        forward_.op->Get("training", false);
    const Constant mode{trains ? "CUDNN_FWD_MODE_TRAINING"
                               : "CUDNN_FWD_MODE_INFERENCE"};
    plan.SetUp("cudnnGetRNNWeightSpaceSize",
               {Handle(), rnn, BytesResultOf(Space::kWeights)});
    plan.SetUp("cudnnGetRNNTempSpaceSizes",
               {Handle(), rnn, mode, x, BytesResultOf(Space::kWorkspace),
                BytesResultOf(Space::kReserve)});
    for (const char* name : kRnnOperands) {
      if (IsWeight(name))
        CopyWeights(name, RnnOperand(forward_, name), Space::kWeights, rnn,
                    plan);
    }
    plan.Launch(
        "cudnnRNNForward",
        WithSpaces(
            {Handle(), rnn, mode, Null(), x, plan.Data(forward_.in[0]), y,
             plan.Data(forward_.out[0]), h, plan.Data(forward_.Attached("hx")),
             plan.Data(forward_.Result("hy")), c,
             plan.Data(forward_.Attached("cx")),
             plan.Data(forward_.Result("cy"))},
            Space::kWeights));
  }

  void WriteBackward(const Descriptors& descriptors, PlanBuilder& plan) const {
    const auto [x, y, h, c, rnn] = descriptors;
    const Argument hx = plan.Data(forward_.Attached("hx"));
    plan.Launch(
        "cudnnRNNBackwardData_v8",
        WithSpaces(
            {Handle(), rnn, Null(), y, plan.Data(forward_.out[0]),
             plan.Data(backward_->in[0]), x, plan.Data(backward_->out[0]), h,
             hx, plan.Data(backward_->Attached("dhy")),
             plan.Data(backward_->Result("dhx")), c,
             plan.Data(forward_.Attached("cx")),
             plan.Data(backward_->Attached("dcy")),
             plan.Data(backward_->Result("dcx"))},
            Space::kWeights));
    constexpr Space kGradients = Space::kWeightGradients;
    for (const std::string name : kRnnOperands) {
      if (IsWeight(name))
        CopyWeights(name, backward_->Result("d" + name), kGradients, rnn, plan);
    }
    if (plan.plan().copy_out.empty()) return;
    plan.SetUp("cudnnGetRNNWeightSpaceSize",
               {Handle(), rnn, BytesResultOf(kGradients)});
    // cuDNN can only add to the gradients of the weights.
    plan.plan().copy_in.push_back(
        {"Clear", {Handle(), AddressOf(kGradients), BytesOf(kGradients)}});
    plan.Launch("cudnnRNNBackwardWeights_v8",
                WithSpaces({Handle(), rnn, Constant{"CUDNN_WGRAD_MODE_ADD"},
                            Null(), x, plan.Data(forward_.in[0]), h, hx, y,
                            plan.Data(forward_.out[0])},
                           kGradients));
  }

  const Node& forward_;
  const Node* backward_;
  RnnSizes sizes_;
  DataType type_;
  // The tensors that have a row for each step: x, y, and any dy and dx.
  std::vector<const Tensor*> sequences_;
};

}  // namespace

void MatchRnn(const Node& node, Match& match) {
  match.Take(node);
  const RnnCalls calls(node, match.TakeReader(*node.out[0], "rnn_backward"));
  calls.RequireLayouts(match);
  // Each gate of each pseudo-layer takes a few calls in every plan.
  constexpr int64_t kMostPseudoLayers = 256;
  match.Require(RnnSizes(node).pseudo_layers() <= kMostPseudoLayers,
                "a case has at most ", kMostPseudoLayers,
                " layers and directions");
  if (!match.Finish(node.op->compute)) return;
  for (const RnnAlgorithm& algorithm : kRnnAlgorithms) {
    for (const MathType& math : kMathTypes) calls.Offer(algorithm, math, match);
  }
}

}  // namespace tensorsift::legacy
