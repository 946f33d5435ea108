// Reads the settings of each kind of legacy call, and writes them as the ops
// that engine/legacy turns back into that call.

#include "fuzz/import/legacy_ops.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/layout.h"
#include "oracle/random.h"

namespace tensorsift::importer {
namespace {

// A case always propagates NaN, so another setting is noted.
void NoteNanOption(LegacyBuilder& builder, const std::string& key) {
  if (builder.call().Value(key) == "CUDNN_NOT_PROPAGATE_NAN")
    builder.Assume("NaN is propagated, though the program did not ask for it");
}

Op BatchNormOp(LegacyBuilder& builder, const char* name) {
  Op op{name};
  if (builder.Text("mode") == "CUDNN_BATCHNORM_PER_ACTIVATION")
    op.attributes["per_activation"] = true;
  return op;
}

bool FusesAddition(const LoggedCall& call) {
  return call.Value("bnOps") == "CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION";
}

// Adds the addition and the ReLU that follow a batch norm, and returns the name
// of the norm's result.
std::string FuseRelu(LegacyBuilder& builder) {
  builder.Require(
      builder.Text("activationDesc.mode") == "CUDNN_ACTIVATION_RELU" &&
          builder.Real("alpha") == 1 && builder.Real("beta") == 0,
      "a case fuses only a plain ReLU, without alpha and beta");
  NoteNanOption(builder, "activationDesc.reluNanOpt");
  const Tensor y = builder.Described("y");
  std::string result = builder.Virtual("before_relu", y);
  if (FusesAddition(builder.call())) {
    result = builder.Virtual("normalised", y);
    builder.AddFusedOp("add", {result, builder.Input("z")}, "before_relu");
  }
  builder.AddFusedOp("relu_fwd", {"before_relu"}, builder.Output(y));
  return result;
}

// The sizes of an RNN, as its descriptor gives them.
class LoggedRnn {
 public:
  explicit LoggedRnn(LegacyBuilder& builder)
      : builder_(builder),
        type_(builder.Type("rnnDesc.dataType")),
        cell_(builder.Choice("rnnDesc.cellMode", "CUDNN_")),
        biases_(builder.Choice("rnnDesc.biasMode", "CUDNN_RNN_")),
        directions_(
            builder.Text("rnnDesc.bidirectional") == "CUDNN_BIDIRECTIONAL" ? 2
                                                                           : 1),
        layers_(builder.Integer("rnnDesc.numLayers")),
        hidden_(builder.Integer("rnnDesc.hiddenSize")),
        outputs_(builder.Integer("rnnDesc.projSize")) {
    if (cell_.starts_with("rnn_")) cell_.erase(0, 4);
    if (cell_ != "lstm" || outputs_ == 0) outputs_ = hidden_;
  }

  const std::string& cell() const { return cell_; }
  int64_t layers() const { return layers_; }

  // Returns the tensors that lie in the weight space.
  std::vector<Tensor> Weights() const {
    const int64_t all = layers_ * directions_;
    const int64_t rows = hidden_ * (cell_ == "lstm"  ? 4
                                    : cell_ == "gru" ? 3
                                                     : 1);
    std::vector<Tensor> weights;
    const auto add = [&](const char* name, const Dims& dim, bool has = true) {
      if (has) weights.push_back(builder_.Packed(name, type_, dim));
    };
    add("w_input", {directions_, rows, builder_.Integer("rnnDesc.inputSize")});
    add("w_hidden", {all, rows, outputs_});
    add("w_deeper", {all - directions_, rows, directions_ * outputs_},
        layers_ > 1);
    add("w_projection", {all, outputs_, hidden_}, outputs_ != hidden_);
    add("input_bias", {all, rows, 1},
        biases_ == "double_bias" || biases_ == "single_inp_bias");
    add("hidden_bias", {all, rows, 1},
        biases_ == "double_bias" || biases_ == "single_rec_bias");
    return weights;
  }

  // Returns the tensor of x, y or one of their gradients.
  Tensor Sequence(const std::string& buffer) const {
    const std::string field = builder_.DescriptorOf(buffer) + ".";
    Dims dim = builder_.List(field + "dimA", 3);
    const std::string layout = builder_.Text(field + "layout");
    if (layout.ends_with("_PACKED")) {
      const Dims lengths = builder_.List(field + "seqLengthArray");
      dim = {std::reduce(lengths.begin(), lengths.end()), 1, dim[2]};
    }
    builder_.Require(builder_.Has(buffer), "its ", buffer, " is null");
    Tensor tensor =
        builder_.Packed(buffer, builder_.Type(field + "dataType"), dim);
    if (layout.ends_with("BATCH_MAJOR_UNPACKED"))
      tensor.stride = PackedStrides(dim, {1, 0, 2});
    return tensor;
  }

  // Gives the op each hidden state and cell state that the call has. `before`
  // starts their names, and `read` and `written` end them.
  void AddStates(const std::string& before, const char* read,
                 const char* written, Op& op) const {
    const int64_t batch = builder_.List("xDesc.dimA", 3)[1];
    for (const char* end : {read, written}) {
      for (const char kind : {'h', 'c'}) {
        const std::string name = before + kind + end;
        if (!builder_.Has(name) || (kind == 'c' && cell_ != "lstm")) continue;
        const Tensor state = builder_.Packed(
            name, type_,
            {layers_ * directions_, batch, kind == 'h' ? outputs_ : hidden_});
        op.attributes[name] =
            end == read ? builder_.Input(state) : builder_.Output(state);
      }
    }
  }

 private:
  LegacyBuilder& builder_;
  DataType type_;
  std::string cell_;
  std::string biases_;
  int64_t directions_;
  int64_t layers_;
  int64_t hidden_;
  int64_t outputs_;
};

void SetSequenceLengths(LegacyBuilder& builder, Op& op) {
  const Dims lengths = builder.List("xDesc.seqLengthArray");
  if (builder.Text("xDesc.layout").ends_with("_PACKED")) {
    op.attributes["packed"] = true;
  } else if (std::ranges::min(lengths) == builder.List("xDesc.dimA", 3)[0]) {
    return;
  } else if (const double fill = builder.Real("yDesc.paddingFill"); fill != 0) {
    op.attributes["padding_fill"] = fill;
  } else {
    builder.Assume(
        "an RNN has no padding fill, which the log does not tell from a fill "
        "of 0");
  }
  op.attributes["lengths"] = lengths;
}

// Returns the grid of a spatial transformer, its theta, or the gradient of one
// of them.
Tensor TransformerTensor(LegacyBuilder& builder, const std::string& buffer) {
  const Dims grid = builder.List("stDesc.gridDimA", 4);
  return builder.Packed(buffer, builder.Type("stDesc.dataType"),
                        buffer.ends_with("grid") ? grid : Dims{grid[0], 2, 3});
}

}  // namespace

bool FusesRelu(const LoggedCall& call) {
  return call.Value("bnOps").ends_with("ACTIVATION");
}

void AddBatchNorm(LegacyBuilder& builder) {
  Op op = BatchNormOp(builder, "batchnorm");
  const Tensor x = builder.Described("x");
  op.in = {builder.Input(x), builder.Input("scale"), builder.Input("bias"),
           builder.Scalar("epsilon", builder.Real("epsilon"), x)};
  if (builder.Has("running_mean")) {
    op.attributes["momentum"] =
        builder.Scalar("momentum", builder.Real("exponentialAverageFactor"), x);
    for (const std::string statistic : {"mean", "variance"}) {
      Tensor next = builder.Described("running_" + statistic);
      next.overwrites = builder.Input(next);
      next.name = "next_" + statistic;
      op.attributes[next.overwrites] = next.overwrites;
      op.attributes[next.name] = builder.Output(next);
    }
  }
  if (!builder.Has("mean"))
    builder.Assume(
        "batch norm saves its statistics, though the program did not ask for "
        "them");
  op.out = {FusesRelu(builder.call()) ? FuseRelu(builder)
                                      : builder.Blended(builder.Described("y")),
            builder.Output(builder.Described("mean")),
            builder.Output(builder.Described("inv_variance"))};
  builder.AddOp(op);
}

void AddBatchNormInference(LegacyBuilder& builder) {
  Op op = BatchNormOp(builder, "batchnorm_inference");
  for (const char* buffer : {"x", "mean", "variance", "scale", "bias"})
    op.in.push_back(builder.Input(buffer));
  const Tensor y = builder.Described("y");
  op.attributes["epsilon"] =
      builder.Scalar("epsilon", builder.Real("epsilon"), y);
  op.out = {builder.Blended(y)};
  builder.AddOp(op);
}

void AddBatchNormBackward(LegacyBuilder& builder) {
  builder.Require(builder.Has("mean") && builder.Has("inv_variance"),
                  "it has no saved statistics, and a case needs them");
  Op op = BatchNormOp(builder, "batchnorm_backward");
  op.in = {"dy", "x", "scale", "mean", "inv_variance"};
  if (FusesRelu(builder.call())) {
    // The forward call has added the other inputs.
    builder.Input("dy");
    op.in[0] = FusesAddition(builder.call())
                   ? builder.Output(builder.Described("dz"))
                   : builder.Virtual("dz", builder.Described("dy"));
    builder.AddFusedOp("relu_bwd", {"dy", "before_relu"}, op.in[0]);
  } else {
    for (const std::string& buffer : op.in) builder.Input(buffer);
  }
  op.out = {builder.Blended(builder.Described("dx"),
                            {"alphaDataDiff", "betaDataDiff"})};
  for (const char* buffer : {"dscale", "dbias"})
    op.out.push_back(builder.Blended(builder.Described(buffer),
                                     {"alphaParamDiff", "betaParamDiff"}));
  builder.AddOp(op);
}

void AddRnn(LegacyBuilder& builder) {
  builder.Require(builder.Text("rnnDesc.inputMode") == "CUDNN_LINEAR_INPUT",
                  "no case skips the product with the first layer's input");
  builder.Require(builder.Text("rnnDesc.clipMode") == "CUDNN_RNN_CLIP_NONE",
                  "no case clips the cells of an LSTM");
  const LoggedRnn rnn(builder);
  Op op{"rnn", {builder.Input(rnn.Sequence("x"))}};
  op.attributes["mode"] = rnn.cell();
  for (const Tensor& weights : rnn.Weights()) {
    builder.Input(weights);
    if (op.in.size() < 3) {
      op.in.push_back(weights.name);
    } else {
      op.attributes[weights.name] = weights.name;
    }
  }
  op.out = {builder.Output(rnn.Sequence("y"))};
  rnn.AddStates("", "x", "y", op);
  SetSequenceLengths(builder, op);
  if (builder.Text("fwdMode") == "CUDNN_FWD_MODE_TRAINING") {
    op.attributes["training"] = true;
    // The descriptor of dropout may be null.
    if (rnn.layers() > 1 && !builder.call().Value("rnnDesc.dropout").empty() &&
        builder.Real("rnnDesc.dropout") != 0)
      op.attributes["dropout"] = builder.Real("rnnDesc.dropout");
  }
  builder.ComputeIn(builder.Type("rnnDesc.mathPrec"));
  builder.AddOp(op);
}

void AddRnnBackward(LegacyBuilder& builder) {
  const LoggedRnn rnn(builder);
  Op op{"rnn_backward",
        {builder.Input(rnn.Sequence("dy")), "y"},
        {builder.Output(rnn.Sequence("dx"))}};
  rnn.AddStates("d", "y", "x", op);
  builder.AddOp(op);
  // A backward pass implies that the forward pass trains.
  builder.OpNamed("rnn").attributes.erase("training");
}

void AddRnnWeightGradients(LegacyBuilder& builder) {
  for (Tensor gradient : LoggedRnn(builder).Weights()) {
    gradient.name.insert(0, "d");
    builder.OpNamed("rnn_backward").attributes[gradient.name] =
        builder.Output(gradient);
  }
}

void AddCtcLoss(LegacyBuilder& builder) {
  builder.Require(builder.Text("ctcLossDesc.normMode") ==
                      "CUDNN_LOSS_NORMALIZATION_SOFTMAX",
                  "it takes probabilities, and a case takes the scores before "
                  "their softmax");
  const Tensor x = builder.Described("x");
  const Dims dim = builder.List("probsDesc.dimA", 3);
  const int64_t batch = dim[1];
  const int64_t steps = std::min(dim[0], builder.Integer("maxInputLength"));
  // In speech, about this many frames go to one label.
  constexpr int64_t kStepsPerLabel = 8;
  const int64_t length = std::min(std::max<int64_t>(steps / kStepsPerLabel, 1),
                                  builder.Integer("maxLabelLength"));
  constexpr int64_t kMostLabels = 1 << 20;
  const bool fits = batch > 0 && length >= 0 && dim[2] > 1 &&
                    batch * (length + 1) <= kMostLabels;
  builder.Require(fits, "no labels can be assumed for the sizes ",
                  ToString(dim));
  if (!fits) return;
  builder.AssumeValues(
      "the CTC loss has random labels, one for every 8 steps, and all its "
      "sequences are as long as the longest");
  Dims labels(batch * length);
  oracle::SplitMix random(0);
  for (int64_t& label : labels) label = 1 + random.Below(dim[2] - 1);
  Op op{"ctc_loss",
        {builder.Input(x)},
        {builder.Output(builder.Packed("loss", x.type, {1, batch, 1}))}};
  op.attributes = {{"labels", labels}, {"label_lengths", Dims(batch, length)}};
  if (steps != dim[0]) op.attributes["input_lengths"] = Dims(batch, steps);
  if (builder.Has("dx"))
    op.attributes["gradient"] = builder.Output(builder.Described("dx"));
  builder.ComputeIn(builder.Type("ctcLossDesc.compType"));
  builder.AddOp(op);
}

void AddAffineGrid(LegacyBuilder& builder) {
  builder.AddOp({"affine_grid",
                 {builder.Input(TransformerTensor(builder, "theta"))},
                 {builder.Output(TransformerTensor(builder, "grid"))}});
}

void AddAffineGridBackward(LegacyBuilder& builder) {
  builder.AddOp({"affine_grid_backward",
                 {builder.Input(TransformerTensor(builder, "dgrid"))},
                 {builder.Output(TransformerTensor(builder, "dtheta"))}});
}

void AddGridSample(LegacyBuilder& builder) {
  builder.AddOp(
      {"grid_sample",
       {builder.Input("x"), builder.Input(TransformerTensor(builder, "grid"))},
       {builder.Blended(builder.Described("y"))}});
}

void AddGridSampleBackward(LegacyBuilder& builder) {
  builder.AddOp({"grid_sample_backward",
                 {builder.Input("dy"), builder.Input("x"),
                  builder.Input(TransformerTensor(builder, "grid"))},
                 {builder.Blended(builder.Described("dx")),
                  builder.Blended(TransformerTensor(builder, "dgrid"),
                                  {"alphaDgrid", "betaDgrid"})}});
}

void AddConvolution(LegacyBuilder& builder) {
  builder.ComputeIn(builder.Type("convDesc.dataType"));
  Op op{"conv_fprop", {"x", "w"}, {"y"}};
  if (builder.Has("dx")) op = {"conv_dgrad", {"dy", "w"}, {"dx"}};
  if (builder.Has("dw")) op = {"conv_wgrad", {"dy", "x"}, {"dw"}};
  for (const std::string& buffer : op.in) builder.Input(buffer);
  op.out = {builder.Blended(builder.Described(op.out[0]))};
  op.attributes = {{"padding", builder.List("convDesc.padA")},
                   {"stride", builder.List("convDesc.strideA")},
                   {"dilation", builder.List("convDesc.dilationA")}};
  if (builder.Text("convDesc.mode") == "CUDNN_CONVOLUTION")
    op.attributes["flip"] = true;
  builder.AddOp(op);
}

void AddPooling(LegacyBuilder& builder) {
  Op op{"resample",
        {builder.Input("x")},
        {builder.Blended(builder.Described("y"))}};
  op.attributes = {{"window", builder.List("poolingDesc.windowDimA")},
                   {"padding", builder.List("poolingDesc.paddingA")},
                   {"stride", builder.List("poolingDesc.strideA")}};
  if (builder.Text("poolingDesc.mode").starts_with("CUDNN_POOLING_MAX")) {
    op.attributes["mode"] = "maxpool";
    op.attributes["padding_mode"] = "neg_inf";
    NoteNanOption(builder, "poolingDesc.maxpoolingNanOpt");
  } else {
    op.attributes["mode"] =
        "avgpool_" +
        builder.Choice("poolingDesc.mode", "CUDNN_POOLING_AVERAGE_COUNT_");
  }
  builder.AddOp(op);
}

void AddActivation(LegacyBuilder& builder) {
  const std::string mode =
      builder.Choice("activationDesc.mode", "CUDNN_ACTIVATION_");
  Op op{mode + "_fwd",
        {builder.Input("x")},
        {builder.Blended(builder.Described("y"))}};
  if (mode == "clipped_relu") {
    op.name = "relu_fwd";
    op.attributes["upper_clip"] = builder.Real("activationDesc.coef");
  } else if (mode == "elu") {
    op.attributes["alpha"] = builder.Real("activationDesc.coef");
  } else if (mode == "swish") {
    if (!builder.call().Value("swish_beta").empty())
      op.attributes["beta"] = builder.Real("swish_beta");
    builder.Assume(
        "a swish has the beta that the program set last, or else a beta of 1");
  }
  if (op.name == "relu_fwd")
    NoteNanOption(builder, "activationDesc.reluNanOpt");
  builder.AddOp(op);
}

void AddGradient(LegacyBuilder& builder) {
  const bool pools = builder.call().function() == "cudnnPoolingBackward";
  builder.AddOp({pools ? "resample_backward" : "activation_backward",
                 {builder.Input("dy"), "y"},
                 {builder.Blended(builder.Described("dx"))}});
}

void AddSoftmax(LegacyBuilder& builder) {
  Op op{"softmax", {"x"}, {"y"}};
  if (builder.Has("dx")) op = {"softmax_backward", {"dy", "y"}, {"dx"}};
  for (const std::string& buffer : op.in) builder.Input(buffer);
  op.out = {builder.Blended(builder.Described(op.out[0]))};
  op.attributes = {{"algorithm", builder.Choice("algorithm", "CUDNN_SOFTMAX_")},
                   {"mode", builder.Choice("mode", "CUDNN_SOFTMAX_MODE_")}};
  builder.AddOp(op);
}

void AddTransform(LegacyBuilder& builder) {
  builder.AddOp({"identity",
                 {builder.Input("x")},
                 {builder.Blended(builder.Described("y"))}});
}

void AddSum(LegacyBuilder& builder) {
  const Tensor x = builder.Described("x");
  const Tensor y = builder.Described("y");
  builder.Input(x);
  if (builder.Real("beta") != 0) {
    builder.AddEarlierContents(builder.Scaled(x, "alpha", y), y, "beta");
    return;
  }
  builder.Require(x.dim == y.dim,
                  "no case broadcasts a tensor without adding it to another");
  builder.Multiply(x, "alpha", builder.Output(y));
}

void AddOpTensor(LegacyBuilder& builder) {
  builder.ComputeIn(builder.Type("opDesc.compType"));
  Op op{builder.Choice("opDesc.op", "CUDNN_OP_TENSOR_")};
  builder.Require(op.name != "not", "no case has CUDNN_OP_TENSOR_NOT");
  if (op.name == "min" || op.name == "max")
    NoteNanOption(builder, "opDesc.nanOpt");
  const Tensor c = builder.Described("c");
  const auto add_operand = [&](const char* buffer, const char* factor) {
    const Tensor operand = builder.Described(buffer);
    builder.Input(operand);
    op.in.push_back(builder.Scaled(operand, factor, c));
  };
  add_operand("a", "alpha1");
  if (op.name != "sqrt") add_operand("b", "alpha2");
  op.out = {builder.Blended(c, {.alpha = nullptr})};
  builder.AddOp(op);
}

void AddReduction(LegacyBuilder& builder) {
  builder.Require(
      builder.Text("reduceDesc.indices") == "CUDNN_REDUCE_TENSOR_NO_INDICES",
      "no case has the indices of a reduction");
  builder.ComputeIn(builder.Type("reduceDesc.compType"));
  Op op{"reduction",
        {builder.Input("x")},
        {builder.Blended(builder.Described("y"))}};
  const std::string mode =
      builder.Choice("reduceDesc.op", "CUDNN_REDUCE_TENSOR_");
  op.attributes["mode"] = mode;
  if (mode == "min" || mode.ends_with("max"))
    NoteNanOption(builder, "reduceDesc.nanOpt");
  builder.AddOp(op);
}

}  // namespace tensorsift::importer
