// Random variations that a valid graph of any family can get after it is drawn:
// odd layouts, a shared operand, a way of use, misuse of the API, a very long
// axis, a huge stride, or a violated constraint.

#ifndef TENSORSIFT_FUZZ_GENERATE_VARIATIONS_H_
#define TENSORSIFT_FUZZ_GENERATE_VARIATIONS_H_

#include "engine/graph/graph.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// Changes the tensor's packed layout in one random way, and sometimes in
// several: permuted axes, gaps, a zero stride, overlap, arbitrary strides on
// axes of size 1, or another alignment. The result is called an odd layout. An
// output is never made to overlap itself.
void MakeLayoutOdd(Rng& rng, Tensor& tensor);

// Makes a valid graph read one input in the place of another of the same sizes
// and type, as in x * x, or in attention whose keys are also its values. A
// graph without two such inputs is left unchanged.
void ShareOperand(Rng& rng, Graph& graph);

// Changes a valid graph at random so that it violates one of the validator's
// constraints.
void MakeInvalid(Rng& rng, Graph& graph);

// Adds a random way of use to `graph.usage`, such as a serialized plan or a
// CUDA graph, and sometimes several.
void DrawUsage(Rng& rng, Graph& graph);
// Adds a misuse of cudnn-frontend to `graph.usage`: a damaged serialized graph
// or plan, fields left unset, or calls out of order.
void DrawApiMisuse(Rng& rng, Graph& graph);

// Raises one size of a tiny graph past 65,535. Returns false, and leaves the
// graph unchanged, if no attempt was fit to fuzz.
bool MakeOneSizeLong(Rng& rng, Graph& graph);
// Raises one stride so that its tensor spans more than 2^31 bytes. Returns
// false, and leaves the graph unchanged, if no attempt was fit to fuzz.
bool MakeOneStrideHuge(Rng& rng, Graph& graph);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_VARIATIONS_H_
