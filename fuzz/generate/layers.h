// Generators of the layers of real models, for the focus `large`. Each layer
// has one free size, such as its batch or its number of tokens, which is chosen
// to reach a limit at which kernels may overflow.

#ifndef TENSORSIFT_FUZZ_GENERATE_LAYERS_H_
#define TENSORSIFT_FUZZ_GENERATE_LAYERS_H_

#include <cstdint>

#include "fuzz/generate/sketch.h"

namespace tensorsift::generate {

// The hardware or integer limit that a large graph is sized to reach.
enum class SizeLimit : uint8_t {
  kNone,    // The graph has the sizes that models have.
  kGrid,    // One axis needs about 2^16 thread blocks.
  kIndex,   // One tensor has about 2^31 or 2^32 elements or bytes.
  kStride,  // One strided view spans about 2^31 or 2^32 elements or bytes.
};

// A function that adds one layer's ops to the sketch. The graph may turn out
// too large for any GPU.
using LayerGenerator = void (*)(Sketch&, SizeLimit);
LayerGenerator DrawLayer(Rng& rng);

// Draws a number of elements at which a 32-bit index overflows: 2^31 or 2^32
// elements, or as many as fill 2^31 or 2^32 bytes.
int64_t DrawOverflowCount(Rng& rng, DataType type);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_LAYERS_H_
