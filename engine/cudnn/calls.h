// A graph as the calls that describe it to cudnn-frontend. The engine executes
// them, and each reproducer prints them.

#ifndef TENSORSIFT_ENGINE_CUDNN_CALLS_H_
#define TENSORSIFT_ENGINE_CUDNN_CALLS_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "engine/graph/topology.h"

namespace tensorsift {

enum class Language : uint8_t { kCpp, kPython };
template <>
inline constexpr auto kEnumNames<Language> =
    std::to_array<absl::string_view>({"cpp", "python"});

// A tensor by its index in the graph. Those between an op's steps come after
// the graph's own.
struct TensorId {
  int index = -1;  // For none.
};
// A callback by the id of the tensor that it is called with.
struct CallbackId {
  int index = -1;
};
// On each axis a start, a limit and perhaps a step.
using Ranges = std::vector<Dims>;
using Argument = std::variant<bool, int64_t, double, std::string, DataType,
                              Dims, std::vector<int32_t>, Ranges, TensorId,
                              std::vector<TensorId>, CallbackId>;

// Code with {} in the place of each argument.
struct Expression {
  std::string code;
  std::vector<Argument> arguments;
  int since = 0;  // The first frontend 1.N that has it.

  // `write` gets the argument's position.
  std::string Fill(absl::FunctionRef<std::string(size_t)> write) const;
};

struct FrontendCall {
  enum class Kind : uint8_t { kNewTensor, kSetTensor, kAddOp, kCallback };

  Kind kind;
  // The tensor that is made or set, or all that the op returns. A callback has
  // its argument, and then each tensor that it makes; it returns the last.
  std::vector<TensorId> tensors;
  // Of the tensor, or of the op's attributes. An op's are keywords in Python.
  std::vector<Expression> setters;
  // The graph's method. In C++ a new tensor has none.
  Expression method;
  const OpSpec* op = nullptr;
  std::vector<FrontendCall> body = {};  // Of a callback.
};

// Every dim, stride and attribute is passed on as written, right or wrong, but
// for the fields that are to be left unset. Fails on an op or an attribute that
// the language lacks.
absl::StatusOr<std::vector<FrontendCall>> CallsOf(
    const Topology& topology, Language language,
    const std::vector<Field>& unset = {});

// A C++ call with every setter that such a call can have, and blank arguments.
FrontendCall SampleCall(const OpSpec& op);
FrontendCall SampleTensorCall();

// How the variant pack names the tensor at this index of the graph.
inline int64_t UidOf(int tensor_index) { return tensor_index + 1; }

// The name in the frontend's DataType_t: "HALF" for f16.
std::string CudnnTypeName(DataType type);

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_CALLS_H_
