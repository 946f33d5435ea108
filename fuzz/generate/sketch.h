#ifndef TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
#define TENSORSIFT_FUZZ_GENERATE_SKETCH_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/dice.h"

namespace tensorsift {

// A graph that a generator is drawing. Tensors go by their index.
class Sketch {
 public:
  using Order = AxisOrder (*)(int rank);

  // A documented sketch aims at what NVIDIA lists as supported.
  Sketch(Dice& dice, bool documented);

  Dice& dice() const { return *dice_; }
  bool documented() const { return documented_; }
  Graph& graph() { return graph_; }
  Tensor& operator[](int tensor) { return graph_.tensors[tensor]; }

  // From 1 to `largest`, mostly where kernels change their behaviour.
  int64_t Size(int64_t largest) const;
  // As Size, but mostly a multiple of 8, which vectorised kernels ask for.
  int64_t VectorSize(int64_t largest) const;
  Dims Shape(int rank, int64_t most_elements) const;

  // New tensors are packed in `order`, and have `type`.
  int Input(const Dims& dim);
  int Apply(Op op, const std::vector<int>& in, const Dims& result);

  // Makes an op read `to` instead of `from`.
  void Reroute(int op, int from, int to);

  // Makes outputs of the results that nothing reads, and lays out each tensor.
  Graph Finish();

  DataType type;
  Order order = RowMajor;
  bool fused =
      false;  // Other ops will be added, which narrows what is documented.

 private:
  int Add(char prefix, const Dims& dim);

  Dice* dice_;
  bool documented_;
  Graph graph_;
  std::vector<bool> is_input_;
  std::vector<bool> is_read_;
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

// The pieces that fusions are made of.
int DrawPointwiseInput(Sketch& sketch, int64_t most_elements);
int AppendPointwise(Sketch& sketch, int x, bool exact);
int AppendReduction(Sketch& sketch, int x);

// The op with its optional attributes drawn, and no tensors yet.
Op DrawPointwiseOp(Dice& dice, const std::string& mode, int rank);
// Bad in its length or in an entry, most of the time.
Dims DrawMmaShape(Dice& dice, Dims legal);

}  // namespace tensorsift

#endif  // TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
