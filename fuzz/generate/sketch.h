#ifndef TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
#define TENSORSIFT_FUZZ_GENERATE_SKETCH_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/rng.h"

namespace tensorsift {

// A graph that a generator is drawing. Tensors go by their index.
class Sketch {
 public:
  using Order = AxisOrder (*)(int rank);

  // A documented sketch aims at what NVIDIA lists as supported.
  Sketch(Rng& rng, bool documented);

  Rng& rng() const { return *rng_; }
  bool documented() const { return documented_; }
  Graph& graph() { return graph_; }
  Tensor& operator[](int tensor) { return graph_.tensors[tensor]; }

  // From 1 to `largest`, mostly where kernels change their behaviour.
  int64_t Size(int64_t largest) const;
  // As Size, but mostly a multiple of `vector`, which vectorised kernels ask
  // for.
  int64_t VectorSize(int64_t largest) const;
  Dims Shape(int rank, int64_t most_elements) const;

  // New tensors are packed in `order`, and have `type`.
  int Input(const Dims& dim);
  int Apply(Op op, const std::vector<int>& in, const Dims& result);

  // For an op with several results, or further ones that its attributes name.
  int Result(const Dims& dim);
  // An input among `out` becomes a result.
  void Connect(Op op, const std::vector<int>& in, const std::vector<int>& out);
  void Produce(Op op, int from, int input) {
    Connect(std::move(op), {from}, {input});
  }
  // Finish leaves the tensor's strides alone.
  void KeepLayout(int tensor) { oddness_[tensor] = 0; }
  // Finish mostly gives the graph's odd strides to the other tensors.
  void PreferPacked(int tensor);
  // Makes an op read `to` instead of `from`.
  void Reroute(int op, int from, int to);

  // Makes outputs of the results that nothing reads, and lays out each tensor.
  Graph Finish();

  DataType type;
  Order order = RowMajor;
  bool fused =
      false;  // Other ops will be added, which narrows what is documented.

  bool tiny = false;  // One size will be made very long.
  int64_t vector = 8;
  // Outside the documented surface: about how many tensors get an odd layout.
  double odd_tensors;

 private:
  int Add(char prefix, const Dims& dim);
  void MakeOdd(int tensor, const std::vector<int>& buffers);

  Rng* rng_;
  bool documented_;
  Graph graph_;
  std::vector<bool> is_input_;
  std::vector<bool> is_read_;
  std::vector<double> oddness_;  // Weights.
};

// Each family's generator adds its op and returns the result.
int DrawMatmul(Sketch& sketch);
int DrawConv(Sketch& sketch);
int DrawAttention(Sketch& sketch);
int DrawMma(Sketch& sketch);
int DrawReduction(Sketch& sketch);
int DrawBroadcast(Sketch& sketch);
int DrawChain(Sketch& sketch);
int DrawFusion(Sketch& sketch);
int DrawDtype(Sketch& sketch);
int DrawNorm(Sketch& sketch);
int DrawResample(Sketch& sketch);
int DrawMovement(Sketch& sketch);
int DrawPrecision(Sketch& sketch);
int DrawBlockScale(Sketch& sketch);
int DrawMoe(Sketch& sketch);
int DrawKeylessFp8Attention(Sketch& sketch);
int DrawRope(Sketch& sketch);

// The pieces that fusions are made of.
int DrawPointwiseInput(Sketch& sketch, int64_t most_elements);
int DrawReducedInput(Sketch& sketch);
int DrawNormOp(Sketch& sketch, const std::string& name);
int AppendPointwise(Sketch& sketch, int x, bool exact);
int AppendReduction(Sketch& sketch, int x);
int AppendResample(Sketch& sketch, int x);
// Turns q and k, or their gradients. The first op must be attention.
void AddRope(Sketch& sketch);
// `data` is the op's first input.
int AppendNorm(Sketch& sketch, const std::string& name, int data);
int DrawConvOp(Sketch& sketch, const std::string& name);
inline int DrawConvForward(Sketch& sketch) {
  return DrawConvOp(sketch, "conv_fprop");
}

// The op with its optional attributes drawn, and no tensors yet.
Op DrawPointwiseOp(Rng& rng, const std::string& mode, int rank);
// Bad in its length or in an entry, most of the time.
Dims DrawMmaShape(Rng& rng, Dims legal);

// Batch, row, head, column: the order that a fused projection leaves.
inline AxisOrder RowsBeforeHeads(int /*rank*/) { return {0, 2, 1, 3}; }

// A multiple of 64 up to 256, or one more or less.
int64_t DrawTileEdge(Rng& rng);
// Of one sequence, from 1 to `full`.
int64_t DrawLength(const Sketch& sketch, int64_t full);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
