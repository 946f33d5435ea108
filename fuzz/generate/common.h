// The limits, probabilities and small random choices that several generators
// share. A number that only one generator uses is written in that generator.

#ifndef TENSORSIFT_FUZZ_GENERATE_COMMON_H_
#define TENSORSIFT_FUZZ_GENERATE_COMMON_H_

#include <cstdint>
#include <initializer_list>
#include <optional>

#include <absl/strings/string_view.h>

#include "engine/graph/case.h"
#include "engine/graph/traits.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// The most that an ordinary generated case may cost. This limit keeps the
// oracle to some tens of milliseconds.
inline constexpr Cost kLargestCaseCost = {
    .elements = 0x1p19, .buffer_bytes = 0x1p22, .multiplications = 0x1p25};
// Roughly the most elements in the data of a pointwise op, norm or reduction.
inline constexpr int64_t kMostPointwiseElements = 1 << 14;
// Roughly the most elements in the image of a convolution or a resampling op.
inline constexpr int64_t kMostImageElements = 1 << 13;
// The most ops in a chain of pointwise ops.
inline constexpr int64_t kLongestChain = 1000;

// The chance that a generated or mutated graph is made invalid on purpose.
inline constexpr double kInvalidChance = 0.1;
// The chance that a graph gets a way of use (see DrawUsage).
inline constexpr double kUsageChance = 0.1;
// The chance that a graph reads one tensor in the place of two, if it has two
// that are alike (see ShareOperand).
inline constexpr double kSharedOperandChance = 0.05;
// The chance of drawing a form of graph for which cuDNN has no engine on
// Hopper. It is above 0 because another release or GPU may accept the form, and
// because cuDNN can also crash while it refuses a graph.
inline constexpr double kNoEngineChance = 0.06;
// The chance that one size or attribute comes from its whole range, and not
// from the short list of its usual values.
inline constexpr double kWholeRangeChance = 0.07;
// The chance that the sizes of a tensor or an op are all drawn from their whole
// ranges, with one of them long (see DrawLopsidedSizes).
inline constexpr double kLopsidedChance = 0.15;
// The chance that an undocumented pointwise op or reduction has channels-first
// tensors instead of channels-last ones. cuDNN accepts few such graphs.
inline constexpr double kChannelsFirstChance = 0.1;
// The chance that an axis gets size 1, where broadcast or reduced axes are
// drawn one by one.
inline constexpr double kBroadcastAxisChance = 0.45;
// The chance that a result which only other ops read has the type f32.
inline constexpr double kF32IntermediateChance = 0.7;
// The chance that a result which other ops read is an output as well.
inline constexpr double kExtraOutputChance = 0.15;
inline constexpr double kGroupedConvChance = 0.25;
inline constexpr double kAsymmetricPaddingChance = 0.15;

// Values of Sketch::odd_tensors for a family in which cuDNN on Hopper accepts
// odd strides in some forms of graph (many), and declines them in others (few).
inline constexpr double kManyOddTensors = 1.8;
inline constexpr double kFewOddTensors = 0.6;

// Returns f16, bf16 or f32.
DataType DrawCommonType(Rng& rng);

// Draws a size from 1 to `largest`. Every size can come up, and multiples of 8
// and the neighbours of powers of two are favoured.
int64_t DrawAnySize(Rng& rng, int64_t largest);
// Draws a size up to each entry of `largest`, so that their product is at most
// `most_elements`. A random one of them is long, and the others share the rest.
Dims DrawLopsidedSizes(Rng& rng, const Dims& largest, int64_t most_elements);

// Draws a number from 2^lowest_exponent to below 2^highest_exponent, with each
// octave equally likely. An f32 holds it exactly.
double DrawMagnitude(Rng& rng, int lowest_exponent, int highest_exponent);
// Draws one of the usual values of a factor, a slope or a threshold, or now and
// then any number of either sign from 2^-7 to 8.
double DrawReal(Rng& rng, std::initializer_list<double> usual);
// Draws a probability of dropout above 0. An f32 holds it exactly.
double DrawDropoutRate(Rng& rng);

// These functions draw how the inputs of a case are filled.
uint64_t DrawDataSeed(Rng& rng);
Pattern DrawPattern(Rng& rng);
DataSpec DrawData(Rng& rng);

// Returns `dim` with size 1 on the axes that are to be broadcast or reduced.
// `pattern` has a character for each axis: 'x' keeps its size and '1' collapses
// it, and the last character also covers all further axes. With an empty
// pattern, each axis is collapsed at random.
Dims CollapseAxes(Rng& rng, Dims dim, absl::string_view pattern);

// Returns the index in `graph.tensors` of the first op's first or second input.
int DrawMainOperand(Rng& rng, Graph& graph);

// Returns the axis that varies slowest in memory, among those longer than 1.
std::optional<int> OutermostAxis(const Tensor& tensor);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_COMMON_H_
