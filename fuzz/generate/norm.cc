// Generates the normalization ops (batch, instance, layer and RMS norm), their
// backward passes and their helper ops.

#include "engine/ops/norm.h"

#include <algorithm>

#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/common.h"
#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

namespace {

struct NormShapes {
  Dims x;
  Dims scale;
  Dims statistics;
};

// Whether the norm has one scale for each channel, as batch and instance norms
// do. Layer and RMS norms scale along the axes that they normalize.
bool ScalesByChannel(const std::string& name) {
  return name.find("layernorm") == std::string::npos &&
         !name.starts_with("rmsnorm");
}

NormShapes ShapesFor(Sketch& sketch, const std::string& name, const Dims& x) {
  Rng& rng = sketch.rng();
  NormShapes shapes{x, x, x};
  const auto rank = static_cast<int>(x.size());
  const int first = rank == 3 ? 2 : 1;
  const bool random_axes = !sketch.documented() && rng.Chance(0.25);
  for (int axis = 0; axis < rank; ++axis) {
    const bool scaled = ScalesByChannel(name)
                            ? axis == 1
                            : (random_axes ? rng.Chance(0.5) : axis >= first);
    const bool per_sample = axis == 0 && name.starts_with("ada");
    if (!scaled && !per_sample) shapes.scale[axis] = 1;
    const bool reduced =
        ScalesByChannel(name)
            ? axis > 1 || (axis == 0 && !name.starts_with("instance"))
            : scaled && !per_sample;
    if (reduced) shapes.statistics[axis] = 1;
  }
  return shapes;
}

Dims DrawNormInput(Sketch& sketch, const std::string& name) {
  Rng& rng = sketch.rng();
  if (name == "bn_finalize")
    return {1, sketch.Widened(sketch.VectorSize(300), 16384), 1, 1};
  if (ScalesByChannel(name)) {
    sketch.order =
        sketch.documented() || rng.Chance(0.8) ? ChannelsLast : RowMajor;
    const int rank = sketch.documented() ? rng.Pick({4, 4, 4, 5})
                                         : rng.Pick({2, 3, 4, 4, 4, 5});
    return sketch.Shape(rank, kMostPointwiseElements);
  }
  // The hidden size can be much larger than other axes, because the norm
  // kernels change their behaviour at sizes in the thousands.
  const int64_t hidden =
      sketch.tiny || rng.Chance(0.7)
          ? sketch.VectorSize(300)
          : rng.Pick<int64_t>({512, 768, 1024, 4096, 8 * rng.Between(40, 512),
                               rng.Between(300, 4100),
                               sketch.InVectors(rng.LogBetween(4096, 65535))});
  const int64_t rows = sketch.Widened(
      sketch.Size(std::clamp<int64_t>(kMostPointwiseElements / hidden, 1, 300)),
      16384);
  if (name.starts_with("ada") || rng.Chance(0.3))
    return {sketch.Widened(sketch.Size(4), 256), rows, hidden};
  if (rng.Chance(0.6)) return {rows, hidden, 1, 1};
  if (!sketch.documented() && rng.Chance(0.4)) sketch.order = ChannelsLast;
  return sketch.Shape(sketch.documented() ? 4 : rng.Pick({2, 4, 4, 5}),
                      kMostPointwiseElements);
}

}  // namespace

int AppendNorm(Sketch& sketch, const std::string& name, int x) {
  Rng& rng = sketch.rng();
  const NormShapes shapes = ShapesFor(sketch, name, Dims(sketch[x].dim));
  const bool narrow_scale = !ScalesByChannel(name) && rng.Chance(0.3);
  // Adds the tensor that the letter stands for (see NormLetters).
  const auto add = [&](char letter, bool result) {
    const bool whole = letter == 'x' || letter == 'd';
    const bool affine = letter == 's' || letter == 'b';
    const bool scalar = letter == 'e' || letter == 'n';
    const Dims dim = whole ? shapes.x
                           : (affine ? shapes.scale
                                     : (scalar ? Dims(shapes.x.size(), 1)
                                               : shapes.statistics));
    const int tensor = result ? sketch.Result(dim) : sketch.Input(dim);
    if (!whole && !(affine && narrow_scale))
      sketch[tensor].type = letter == 'n' ? DataType::kI64 : DataType::kF32;
    sketch[tensor].by_value = scalar;
    // This letter stands for epsilon and for the momentum.
    if (letter == 'e' && rng.Chance(2 * kWholeRangeChance))
      sketch[tensor].values = {DrawMagnitude(rng, -20, 0)};
    if (whole) sketch.PreferPacked(tensor);
    return tensor;
  };
  const NormLetters letters = NormLettersOf(name);
  sketch.PreferPacked(x);
  std::vector<int> in = {x};
  std::vector<int> out;
  for (char letter : letters.in.substr(1)) in.push_back(add(letter, false));
  for (char letter : letters.out) out.push_back(add(letter, true));

  Op op{.name = name};
  const bool trains = rng.Chance(0.6);
  for (const AttributeSpec& attribute : FindOpSpec(name)->attributes) {
    if (attribute.is_legacy) continue;
    if (attribute.name.ends_with("bias") ? rng.Chance(0.5) : trains)
      op.attributes[attribute.name] =
          sketch[add(NormLetterOf(attribute.name),
                     attribute.kind == AttributeSpec::Kind::kResult)]
              .name;
  }
  sketch.Connect(op, in, out);
  return out[0];
}

int DrawNorm(Sketch& sketch) {
  while (true) {
    const std::string& name =
        sketch.rng().Among(FamilyOf(Family::kNorm).ops).name;
    // These three ops have engines only within fusions, which fusion.cc
    // generates, so they are seldom drawn alone.
    const bool engineless = name == "genstats" || name == "dbn_weight" ||
                            name == "batchnorm_inference";
    if (!engineless || sketch.rng().Chance(2 * kNoEngineChance))
      return DrawNormOp(sketch, name);
  }
}

int DrawNormOp(Sketch& sketch, const std::string& name) {
  if (name == "bn_finalize") {
    sketch.type = DataType::kF32;
    sketch.order = ChannelsLast;
  }
  return AppendNorm(sketch, name, sketch.Input(DrawNormInput(sketch, name)));
}

}  // namespace tensorsift::generate
