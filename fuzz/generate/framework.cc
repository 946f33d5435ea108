// Generates the focus `framework`: the fused layers that frameworks and
// compilers send. Nearly all of them are parts of one formula,
//
//   y = act(scale * product(x, w) + scale * residual + bias) * scale
//
// PyTorch, XLA and ONNX Runtime send a convolution with a residual, a bias and
// an activation. Quantized and FP8 layers add the scales, and compilers add
// conversions of the operands.

#include <string>

#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

using enum DataType;

// The types of a layer's tensors and of its product's arithmetic.
struct LayerTypes {
  DataType operands;
  DataType compute;
  DataType sums;     // The product's result.
  DataType between;  // The other virtual tensors.
  DataType vectors;  // The scales and the bias.
  DataType result;   // The output and the residual.

  bool is_quantized() const { return FormatOf(operands).storage_bits == 8; }
};

LayerTypes DrawFloatTypes(Rng& rng, DataType type) {
  if (type == kF64) return {type, type, type, type, type, type};
  // Some frameworks give every virtual tensor the type of the data.
  const DataType between = rng.Chance(0.8) ? kF32 : type;
  return {.operands = type,
          .compute = type == kF16 && rng.Chance(0.08) ? kF16 : kF32,
          .sums = between,
          .between = between,
          .vectors = rng.Chance(0.8) ? type : kF32,
          .result = rng.Chance(0.9) ? type : DrawCommonType(rng)};
}

LayerTypes DrawQuantizedTypes(Rng& rng, DataType type) {
  const bool is_float = IsFloat(type);
  return {.operands = type,
          .compute = is_float ? kF32 : kI32,
          .sums = is_float || rng.Chance(0.2) ? kF32 : kI32,
          .between = kF32,
          .vectors = kF32,
          .result = rng.Chance(0.7) ? type : DrawCommonType(rng)};
}

// Adds one layer to a sketch, op by op.
class FrameworkLayer {
 public:
  explicit FrameworkLayer(Sketch& sketch)
      : sketch_(sketch), rng_(sketch.rng()) {}

  int Draw() {
    DrawTypes();
    y_ = is_conv_ ? DrawConvProduct() : DrawMatrixProduct();
    sketch_.graph().ops.front().compute = types_.compute;
    sketch_[y_].type = types_.sums;
    sketch_.type = types_.between;
    const int product = y_;
    if (converts_operands_) ConvertOperands();
    if (!is_conv_ && rng_.Chance(kNoEngineChance)) {
      AppendGate();
    } else if (!types_.is_quantized() && rng_.Chance(0.06)) {
      AppendBackwardPass();
    } else if (!converts_operands_ || rng_.Chance(0.5)) {
      while (y_ == product) AppendForwardPass();
    }
    sketch_[y_].type = types_.result;
    sketch_[y_].output = true;
    if (is_conv_) ChooseImageLayout();
    return y_;
  }

 private:
  void DrawTypes() {
    if (!converts_operands_ && rng_.Chance(is_conv_ ? 0.5 : 0.35)) {
      types_ = DrawQuantizedTypes(
          rng_, rng_.Draw<DataType>({{8, kI8},
                                     {2, kE4m3},
                                     {0.5, kE5m2},
                                     {2 * kNoEngineChance, kU8}}));
      sketch_.vector_width = 16;
    } else {
      types_ = DrawFloatTypes(rng_, is_conv_ && rng_.Chance(kNoEngineChance / 2)
                                        ? kF64
                                        : sketch_.type);
    }
    sketch_.type = types_.operands;
    is_vectorized_ = is_conv_ && types_.operands == kI8 && rng_.Chance(0.1);
    if (!is_vectorized_) return;
    sketch_.vector_width = rng_.Pick({4, 4, 32});
    types_.sums = kI32;
    types_.result = kI8;
  }

  int DrawConvProduct() {
    if (rng_.Chance(0.4)) return DrawSameSizeConv(sketch_);
    // A transposed convolution is sent as the gradient of the data.
    return DrawConvOp(sketch_, !types_.is_quantized() && rng_.Chance(0.12)
                                   ? "conv_dgrad"
                                   : "conv_fprop");
  }

  int DrawMatrixProduct() {
    // A kernel that converts an operand loads it in vectors of another width,
    // which thin matrices do not fill.
    if (converts_operands_) sketch_.thin_chance = 0.45;
    const int product = DrawMatmul(sketch_);
    if (types_.is_quantized()) PackAlongSum(sketch_);
    return product;
  }

  // Stores one operand or both in other types than the product takes.
  void ConvertOperands() {
    const int converted = is_conv_ ? 1 : rng_.Pick({1, 1, 2, 3, 3});
    for (int operand : {0, 1}) {
      if ((converted >> operand & 1) == 0) continue;
      const auto stored = rng_.Draw<DataType>({{6, kI8},
                                               {1, kE4m3},
                                               {0.3, kE5m2},
                                               {0.3, kU8},
                                               {3, DrawCommonType(rng_)}});
      const int source = CastInto(sketch_, operand, stored);
      if (IsFloat(stored) || !rng_.Chance(0.15)) continue;
      // Quantized values are multiplied by their scale as they are converted.
      sketch_.graph().ops.pop_back();
      const int scale =
          sketch_.Input(Dims(sketch_[source].rank(), 1), types_.vectors);
      sketch_.Connect({.name = "mul"}, {source, scale}, {operand});
    }
  }

  int Combine(const char* mode, int x, int operand) {
    const int result = sketch_.ApplyPointwise(mode, {x, operand});
    if (types_.compute == kF64) sketch_.graph().ops.back().compute = kF64;
    return result;
  }

  // Returns the sizes of a tensor with one value for each channel or column.
  Dims ChannelShape() {
    return VectorAlong(sketch_[y_].dim, is_conv_ ? 1 : sketch_[y_].rank() - 1);
  }

  // Adds a scale for each channel, or one for the whole tensor.
  int AddScale(bool per_channel) {
    if (per_channel) return sketch_.Input(ChannelShape(), types_.vectors);
    const int scale =
        sketch_.Input(Dims(sketch_[y_].rank(), 1), types_.vectors);
    sketch_[scale].by_value = rng_.Chance(0.4);
    return scale;
  }

  // Returns the tensor that a skip connection adds. Where the sizes allow, that
  // is mostly the layer's own input.
  int DrawResidual() {
    if (sketch_[0].dim == sketch_[y_].dim && !converts_operands_ &&
        rng_.Chance(types_.is_quantized() ? 0.3 : 0.7))
      return 0;
    return sketch_.Input(Dims(sketch_[y_].dim), types_.result);
  }

  void AppendBias() {
    const Dims dim = is_conv_ || rng_.Chance(0.75)
                         ? ChannelShape()
                         : CollapseAxes(rng_, sketch_[y_].dim, "");
    y_ = Combine("add", y_, sketch_.Input(dim, types_.vectors));
  }

  void AppendActivation() {
    const std::string mode = rng_.Draw<const char*>(
        {{is_conv_ || types_.is_quantized() ? 24.0 : 6.0, "relu_fwd"},
         {1.5, "gelu_fwd"},
         {1, "gelu_approx_tanh_fwd"},
         {1, "swish_fwd"},
         {1.5, "sigmoid_fwd"},
         {1, "tanh_fwd"},
         {1, "elu_fwd"},
         {1, "identity"}});
    Op op{.name = mode, .compute = types_.compute == kF64 ? kF64 : kF32};
    if (mode == "relu_fwd" && rng_.Chance(0.1)) {
      op.attributes["upper_clip"] = 6.0;
    } else if (mode == "relu_fwd" && rng_.Chance(0.1)) {
      op.attributes["lower_clip_slope"] = DrawReal(rng_, {0.01F, 0.1F, 0.2F});
    }
    const int x = y_;
    // Training keeps the activation's input for the backward pass.
    if (!types_.is_quantized() && rng_.Chance(0.07)) {
      sketch_[x].type = types_.result;
      sketch_[x].output = true;
    }
    y_ = sketch_.Apply(op, {x}, Dims(sketch_[x].dim));
    // A compiler sees a SiLU as the product of a tensor and its sigmoid.
    if (mode == "sigmoid_fwd" && rng_.Chance(0.5)) y_ = Combine("mul", x, y_);
  }

  void AppendForwardPass() {
    const bool is_scaled = rng_.Chance(types_.is_quantized() ? 0.85 : 0.2);
    const bool per_channel = rng_.Chance(0.6);
    const bool has_bias = rng_.Chance(0.85);
    const bool bias_is_first = rng_.Chance(is_conv_ ? 0.12 : 0.7);
    if (is_scaled) y_ = Combine("mul", y_, AddScale(per_channel));
    if (has_bias && bias_is_first) AppendBias();
    if (is_vectorized_ || rng_.Chance(is_conv_ ? 0.7 : 0.3)) {
      int residual = DrawResidual();
      if (is_scaled && rng_.Chance(0.85))
        residual = Combine("mul", residual, AddScale(per_channel));
      y_ = Combine("add", y_, residual);
    }
    if (has_bias && !bias_is_first) AppendBias();
    if (rng_.Chance(0.75)) AppendActivation();
    if (!types_.is_quantized() || rng_.Chance(is_scaled ? 0.85 : 0.3)) return;
    // The result is scaled into the range of its narrow type. FP8 training
    // takes the next step's scale from the amax.
    if (IsFp8(types_.operands) && rng_.Chance(0.5))
      sketch_.Apply({.name = "reduction", .attributes = {{"mode", "amax"}}},
                    {y_}, Dims(sketch_[y_].rank(), 1));
    y_ = Combine(rng_.Pick({"mul", "mul", "div"}), y_,
                 AddScale(/*per_channel=*/false));
  }

  // Appends an activation's gradient, and sometimes the gradient of the bias.
  void AppendBackwardPass() {
    y_ = Combine(rng_.Pick({"relu_bwd", "relu_bwd", "gelu_bwd",
                            "gelu_approx_tanh_bwd", "swish_bwd"}),
                 y_, sketch_.Input(Dims(sketch_[y_].dim), types_.result));
    if (rng_.Chance(0.5)) return;
    sketch_.type = kF32;
    Dims sums = ChannelShape();
    if (!is_conv_) sums[0] = sketch_[y_].dim[0];
    sketch_.Apply({.name = "reduction", .attributes = {{"mode", "add"}}}, {y_},
                  sums);
  }

  // Multiplies the activated product by a second product of the same input, as
  // in SwiGLU.
  void AppendGate() {
    const int weights = sketch_.Input(Dims(sketch_[1].dim), types_.operands);
    sketch_[weights].stride = sketch_[1].stride;
    const int second =
        sketch_.Apply({.name = "matmul", .compute = types_.compute},
                      {0, weights}, Dims(sketch_[y_].dim));
    AppendActivation();
    y_ = Combine("mul", y_, second);
  }

  // The layer was built channels last. Frameworks also send it channels first,
  // which only the precompiled engines take, and vectorized.
  void ChooseImageLayout() {
    const bool channels_first = !types_.is_quantized() && !converts_operands_ &&
                                rng_.Chance(sketch_.documented() ? 0.25 : 0.55);
    if (!channels_first && !is_vectorized_) return;
    for (int i = 0; i < std::ssize(sketch_.graph().tensors); ++i) {
      sketch_[i].stride = PackedStrides(sketch_[i].dim);
      if (is_vectorized_ && sketch_[i].dim[1] > 1) Vectorize(sketch_, i);
    }
  }

  Sketch& sketch_;
  Rng& rng_;
  bool is_conv_ = rng_.Chance(0.5);
  bool converts_operands_ = rng_.Chance(is_conv_ ? 0.04 : 0.6);
  bool is_vectorized_ = false;
  LayerTypes types_{};
  // The newest result. The product's operands are the tensors 0 and 1.
  int y_ = 0;
};

}  // namespace

int DrawFramework(Sketch& sketch) {
  sketch.fused = true;
  // Frameworks mostly make their tensors contiguous before they call cuDNN.
  sketch.odd_tensors = 0.3;
  return FrameworkLayer(sketch).Draw();
}

}  // namespace tensorsift::generate
