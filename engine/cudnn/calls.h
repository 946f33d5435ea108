// Represents a graph as the list of calls that describe it to cudnn-frontend.
// The executor makes these calls, and each reproducer prints them.

#ifndef TENSORSIFT_ENGINE_CUDNN_CALLS_H_
#define TENSORSIFT_ENGINE_CUDNN_CALLS_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/topology.h"

namespace tensorsift::cudnn {

enum class Language : uint8_t { kCpp, kPython };
constexpr auto EnumNames(Language /*unused*/) {
  return std::to_array<absl::string_view>({"cpp", "python"});
}

// Identifies a tensor by its index in the graph. An op that is lowered in
// several steps has intermediate tensors, whose indices follow those of the
// graph's own.
struct TensorId {
  // -1 means no tensor.
  int index = -1;
};
// Identifies a callback, such as attention's score modifier, by the id of the
// tensor that is its argument.
struct CallbackId {
  int index = -1;
};
// A slice's start, limit and optional step, for each axis.
using Ranges = std::vector<Dims>;
using Argument = std::variant<bool, int64_t, double, std::string, DataType,
                              Dims, std::vector<int32_t>, Ranges, TensorId,
                              std::vector<TensorId>, CallbackId>;

// A piece of source code with {} in the place of each argument.
struct Expression {
  std::string code;
  std::vector<Argument> arguments;
  // The minor version of the first frontend that has this call.
  int since = 0;

  // Returns the code with each {} replaced by what `write` returns for that
  // argument's position.
  std::string Fill(absl::FunctionRef<std::string(size_t)> write) const;
};

struct FrontendCall {
  enum class Kind : uint8_t { kNewTensor, kSetTensor, kAddOp, kCallback };

  Kind kind;
  // The tensor that the call creates or changes, or all tensors that an op
  // returns. For a callback it is the argument followed by each tensor that the
  // body creates, of which the last is returned.
  std::vector<TensorId> tensors;
  // The setters of the tensor or of the op's attributes. In Python, an op's
  // setters are keyword arguments.
  std::vector<Expression> setters;
  // The method to call on the frontend's graph. It is empty for a new tensor in
  // C++.
  Expression method;
  const OpSpec* op = nullptr;
  // The calls that a callback makes.
  std::vector<FrontendCall> body = {};
};

// Lists the calls that describe the graph in the given language. Every dim,
// stride and attribute is passed on as written, valid or not, except for the
// fields in `unset`. Fails if the language's binding lacks an op or an
// attribute.
absl::StatusOr<std::vector<FrontendCall>> CallsOf(
    const Topology& topology, Language language,
    const std::vector<Field>& unset = {});

// These return a C++ call with every setter that the op, or a tensor, can have.
// The arguments are blank. write_dispatch generates its code from them.
FrontendCall SampleCall(const OpSpec& op);
FrontendCall SampleTensorCall();

// Returns the uid by which cuDNN knows the tensor at this index of the graph.
inline int64_t UidOf(int tensor_index) { return tensor_index + 1; }

// Returns the type's name in the frontend's DataType_t, such as "HALF" for f16.
std::string CudnnTypeName(DataType type);

}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_CALLS_H_
