// The plans of a graph for cuDNN's legacy API, each written out as a list of
// calls. The executor makes these calls, and a reproducer prints them.

#ifndef TENSORSIFT_ENGINE_LEGACY_PLAN_H_
#define TENSORSIFT_ENGINE_LEGACY_PLAN_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "engine/graph/plan.h"
#include "engine/graph/topology.h"

namespace tensorsift::legacy {

// The types below are the kinds of argument that a call can have.

struct Handle {};
struct Null {};
// One of cuDNN's constants, such as "CUDNN_DATA_HALF".
struct Constant {
  std::string name;
};
struct Descriptor {
  int index;  // An index into Plan::descriptors.
};
// An address within the buffer of the tensor with this index in the graph.
struct Address {
  int tensor;
  int64_t byte_offset = 0;
};
// A real number: the value of a tensor that is passed by value, or else
// `value`.
struct Real {
  // The number is passed as itself, or as a pointer to it in one of three
  // types.
  enum class As : uint8_t { kNumber, kHalf, kFloat, kDouble };

  As as = As::kNumber;
  int tensor = -1;
  double value = 0;
};
// The address of a space, its size in bytes, or a pointer through which a query
// returns that size. A space that several queries ask for gets the largest
// answer.
struct SpaceArgument {
  enum class Part : uint8_t { kAddress, kBytes, kBytesResult };

  Space space;
  Part part;
};

// Dims stands for an array of 32-bit integers on the host.
using Argument = std::variant<Handle, Null, Constant, Descriptor, Address, Real,
                              SpaceArgument, int64_t, Dims>;

// A call to a function of cuDNN, or to one of these helpers, whose names lack
// the prefix "cudnn". All of them return a cudnnStatus_t.
//
// CountIntegers(count, bytes result) gives the size of `count` integers.
// WriteIntegers(handle, integers, space, bytes) copies integers to the GPU.
// Clear(handle, space, bytes) fills a space with zeros.
// StartDropout(dropout descriptor, handle, rate) allocates and seeds the random
//   states, which last as long as the plan, and sets the descriptor.
// CopyWeights(handle, RNN descriptor, pseudo-layer, linear layer, is bias,
//   space's bytes, space, address, bytes, into the space) copies one matrix or
//   bias vector to or from the place that cudnnGetRNNWeightParams gives it.
struct Call {
  std::string function;
  std::vector<Argument> arguments;
};

// A descriptor that a plan creates before its calls.
struct DescriptorSpec {
  // The part of cuDNN's names that differs between the kinds: "Tensor" for
  // cudnnTensorDescriptor_t and cudnnCreateTensorDescriptor.
  std::string kind;
  // For the descriptor of a tensor, the tensor's index in the graph.
  int tensor = -1;
};

struct Plan {
  // The function, then any algorithm after a dot, and then any option after an
  // underscore, as in "cudnnConvolutionForward.fft_tensor-op". The part before
  // the underscore counts as the plan's engine.
  std::string name;
  Numerics numerics;
  // Whether setting the plan up compiles a kernel.
  bool runtime_compiled = false;
  std::vector<DescriptorSpec> descriptors;
  // The calls that set the descriptors and ask for the sizes of the spaces.
  // They are made once.
  std::vector<Call> set_up;
  // The calls of each launch, in this order. `copy_in` fills opaque buffers,
  // and `copy_out` reads results from them.
  std::vector<Call> copy_in;
  std::vector<Call> calls;
  std::vector<Call> copy_out;
};

// Returns a plan for each legacy call, algorithm and math type that computes
// the graph, or an error that says why there is none. The graph must be valid,
// or have a violation that is visible to the library.
absl::StatusOr<std::vector<Plan>> PlansOf(const Topology& topology);

}  // namespace tensorsift::legacy

#endif  // TENSORSIFT_ENGINE_LEGACY_PLAN_H_
