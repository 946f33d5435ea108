// The parts of the focus `legacy`: a generator for each kind of legacy call,
// and the scaling factors that most of those calls take.

#ifndef TENSORSIFT_FUZZ_GENERATE_LEGACY_H_
#define TENSORSIFT_FUZZ_GENERATE_LEGACY_H_

#include <optional>

#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

// The factors with which a call sets an output to alpha * result + beta * its
// earlier contents. Each is the index of a scalar, or else is 1.
struct Factors {
  std::optional<int> alpha;
  std::optional<int> beta;
  bool adds_earlier_contents = false;
};
Factors DrawFactors(Sketch& sketch);

// Adds the ops that apply the factors to `result`, and returns the output that
// they end in.
int AppendBlend(Sketch& sketch, int result, const Factors& factors);
inline int AppendBlend(Sketch& sketch, int result) {
  return AppendBlend(sketch, result, DrawFactors(sketch));
}
// Like AppendBlend, for a call that can also work in place. If it adds no
// earlier contents, its output sometimes overwrites `input`.
int AppendBlendOrOverwrite(Sketch& sketch, int result, int input);

// Adds an f32 scalar of this value that is passed by value to an op of this
// rank.
int AddScalar(Sketch& sketch, int rank, double value);

// Chooses NCHW or NHWC for the sketch, and adds an input of a random rank from
// `lowest_rank` up.
int DrawLegacyImage(Sketch& sketch, int lowest_rank);

// Each of these adds the ops of one kind of call, and returns the main output.
int DrawLegacyBatchNorm(Sketch& sketch);
int DrawRnn(Sketch& sketch);
int DrawCtcLoss(Sketch& sketch);
int DrawAffineGrid(Sketch& sketch);
int DrawGridSample(Sketch& sketch);
int DrawSoftmax(Sketch& sketch);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_LEGACY_H_
