// Sketch, the builder with which generators assemble a random graph, and the
// generators of each op family that work on it.

#ifndef TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
#define TENSORSIFT_FUZZ_GENERATE_SKETCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/layout.h"
#include "fuzz/generate/rng.h"

namespace tensorsift::generate {

// A graph under construction, with the random source and the settings that its
// generator uses. Tensors are identified by their index in the graph.
class Sketch {
 public:
  // A function that gives the order of axes in memory for any rank.
  using Order = AxisOrder (*)(int rank);

  // With `documented`, generators try to stay within what NVIDIA lists as
  // supported.
  Sketch(Rng& rng, bool documented);

  Rng& rng() const { return *rng_; }
  bool documented() const { return documented_; }
  // Whether the graph is for cuDNN's legacy calls.
  bool is_legacy() const { return graph_.api == Api::kLegacy; }
  Graph& graph() { return graph_; }
  Tensor& operator[](int tensor) { return graph_.tensors[tensor]; }

  // Draws a size from 1 to `largest`. It favours the sizes at which kernels
  // change their behaviour.
  int64_t Size(int64_t largest) const;
  // Like Size, but mostly returns a multiple of `vector_width`, which
  // vectorised kernels require.
  int64_t VectorSize(int64_t largest) const;
  // Mostly rounds the size to a multiple of `vector_width`.
  int64_t InVectors(int64_t size) const;
  // Returns `usual`, or now and then any size up to `largest`.
  int64_t Widened(int64_t usual, int64_t largest) const;
  // Decides whether a group of sizes is to come from DrawLopsidedSizes.
  bool IsLopsided() const;
  // Draws the sizes of a tensor that has at most about `most_elements`
  // elements.
  Dims Shape(int rank, int64_t most_elements) const;

  // These functions add a tensor that is packed in `order`, and return its
  // index. Its type is `element_type` if given, and otherwise `type`. A result
  // still needs an op that writes it, through Connect or through an attribute.
  int Input(const Dims& dim, std::optional<DataType> element_type = {});
  int Result(const Dims& dim, std::optional<DataType> element_type = {});

  // Adds the op with one new result of the given sizes, and returns the result.
  int Apply(Op op, const std::vector<int>& in, const Dims& result);
  // Adds the named op with a result of the sizes of its first operand.
  int ApplyPointwise(const std::string& name, const std::vector<int>& in);
  // Adds the op between existing tensors. A tensor in `out` that was an input
  // of the graph becomes a result.
  void Connect(Op op, const std::vector<int>& in, const std::vector<int>& out);
  // Keeps Finish from giving the tensor an odd layout.
  void KeepLayout(int tensor) { odd_layout_weights_[tensor] = 0; }
  // Makes Finish less likely to give this tensor an odd layout than the others.
  void PreferPacked(int tensor) { odd_layout_weights_[tensor] *= 0.2; }
  // Makes an op read `to` instead of `from`.
  void Reroute(int op, int from, int to);

  // Returns the graph. Results that no op reads become outputs. Unless the
  // sketch is documented, some inputs and outputs get an odd layout (see
  // MakeLayoutOdd).
  Graph Finish();

  // The element type and the order of axes of tensors that are added from here
  // on.
  DataType type;
  Order order = RowMajor;
  // Whether other ops will be fused with the main op. cuDNN then supports fewer
  // forms of that op.
  bool fused = false;
  // Whether sizes stay at 1 or 2, because one will later be made very long.
  bool tiny = false;
  // The number of elements of which VectorSize mostly returns a multiple.
  int64_t vector_width = 8;
  // The chance that one of a matrix product's sizes is about 1, while the
  // others may be long.
  double thin_chance = 0.2;
  // The expected number of tensors with an odd layout in an undocumented graph.
  double odd_tensors = 1;

 private:
  int Add(char prefix, const Dims& dim, DataType element_type);
  // Gives the tensor an odd layout, and sometimes gives the same one to those
  // of `buffers` that had the same sizes and strides.
  void MakeOdd(int tensor, const std::vector<int>& buffers);

  Rng* rng_;
  bool documented_;
  Graph graph_;
  std::vector<bool> is_input_;
  std::vector<bool> is_read_;
  // Each tensor's relative chance of getting an odd layout.
  std::vector<double> odd_layout_weights_;
};

// The generators of the focuses. Each adds its ops to the sketch, and returns
// the index of the main result.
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
int DrawLegacy(Sketch& sketch);
int DrawFramework(Sketch& sketch);

// The remaining functions are parts that several generators combine. Those that
// return an int return the index of a tensor.

// These two functions add an input for a pointwise op or for a reduction.
int DrawPointwiseInput(Sketch& sketch, int64_t most_elements);
int DrawReducedInput(Sketch& sketch);

// The Append functions add a random op that reads `x`, and return its result.
// `exact` restricts the choice to ops that are exact on small integers.
int AppendPointwise(Sketch& sketch, int x, bool exact);
int AppendReduction(Sketch& sketch, int x);
int AppendResample(Sketch& sketch, int x);
int AppendNorm(Sketch& sketch, const std::string& name, int x);

// Adds rotary position embedding (RoPE) to q and k, or its backward pass to
// their gradients. The sketch's first op must be attention.
void AddRope(Sketch& sketch);

// Turns the graph's input `operand` into the result of converting a new input
// of the type `stored`, and returns that input.
int CastInto(Sketch& sketch, int operand, DataType stored);
// Mostly makes K the innermost axis of both operands of the sketch's first op,
// if that is a matmul. NVIDIA documents that layout for narrow types.
void PackAlongSum(Sketch& sketch);
// Gives an image the vectorized layout NC/xHWx, where x is the sketch's
// `vector_width`.
void Vectorize(Sketch& sketch, int tensor);

// Adds the named attention op with random features and its tensors, for a q and
// a k of the given sizes.
int AddAttention(Sketch& sketch, const std::string& name, const Dims& q,
                 const Dims& k);

// Returns the name of the forward convolution or of one of its two gradients.
const char* DrawConvName(const Sketch& sketch);
// Adds a convolution or one of its gradients, with its inputs. `x`, `w` and `y`
// are the sizes of the forward pass's image, filter and result.
int ApplyConv(Sketch& sketch, Op op, const Dims& x, const Dims& w,
              const Dims& y);

// These functions add the named op with random sizes, and its inputs.
int DrawNormOp(Sketch& sketch, const std::string& name);
int DrawConvOp(Sketch& sketch, const std::string& name);
inline int DrawConvForward(Sketch& sketch) {
  return DrawConvOp(sketch, "conv_fprop");
}

// Adds a forward convolution whose result has the sizes of its image.
int DrawSameSizeConv(Sketch& sketch);

// Returns the pointwise op `mode` with random optional attributes and no
// tensors.
Op DrawPointwiseOp(Rng& rng, const std::string& mode, int rank);
// Returns the list with a random length or with one entry replaced, which most
// often makes it illegal.
Dims CorruptList(Rng& rng, Dims list);

// Returns the sizes of a vector that is broadcast along all axes of `whole`
// except `axis`.
Dims VectorAlong(const Dims& whole, size_t axis);

// Orders in memory for attention's [batch, head, row, column] tensors. A fused
// projection leaves its result as batch, row, head, column.
inline AxisOrder RowsBeforeHeads(int /*rank*/) { return {0, 2, 1, 3}; }
inline AxisOrder RowsFirst(int /*rank*/) { return {2, 0, 1, 3}; }

// Draws a multiple of 64 up to 256, or one more or one less than that.
int64_t DrawTileEdge(Rng& rng);
// Draws the length of one sequence of a padded batch, from 1 to `full`.
int64_t DrawSequenceLength(const Sketch& sketch, int64_t full);

}  // namespace tensorsift::generate

#endif  // TENSORSIFT_FUZZ_GENERATE_SKETCH_H_
