// A graph of tensors and ops, exactly as a user or a generator wrote it. These
// types can hold an invalid graph as well as a valid one.

#ifndef TENSORSIFT_ENGINE_GRAPH_GRAPH_H_
#define TENSORSIFT_ENGINE_GRAPH_GRAPH_H_

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/data_type.h"
#include "engine/graph/usage.h"

namespace tensorsift {
using Dims = std::vector<int64_t>;

inline constexpr int64_t kDefaultAlignment = 16;

// A tiled order of elements, which strides cannot express. See
// engine/graph/tiles.h.
enum class Reordering : uint8_t { kNone, kTiles128x4 };
constexpr auto EnumNames(Reordering /*unused*/) {
  return std::to_array<absl::string_view>({"none", "f8_128x4"});
}

struct Tensor {
  std::string name;
  DataType type = DataType::kF32;
  Dims dim;
  Dims stride;  // In elements.
  bool output = false;
  int64_t alignment = kDefaultAlignment;  // In bytes.
  // Whether the tensor is a host scalar that is passed to cuDNN by value.
  bool by_value = false;
  // An input's values in row-major order. If empty, they are generated.
  std::vector<double> values;
  // For a ragged tensor, the name of the tensor that holds the offset of each
  // batch.
  std::string ragged_offset;
  // The unit of the ragged offsets, in elements.
  int64_t ragged_multiplier = 1;
  // In a vectorized tensor such as NC/32HW32, `vector_count` consecutive
  // elements along `vector_axis` are adjacent in memory.
  int64_t vector_count = 1;
  int64_t vector_axis = 1;
  Reordering reordering = Reordering::kNone;
  // For an output that is computed in place, the name of the input whose buffer
  // it shares.
  std::string overwrites;

  int rank() const { return static_cast<int>(dim.size()); }
};

using Attribute = std::variant<bool, int64_t, double, std::string, Dims>;

// One operation. `name` is its kind, such as "matmul", and `in` and `out` hold
// names of tensors.
struct Op {
  std::string name;
  std::vector<std::string> in;
  std::vector<std::string> out;
  DataType compute = DataType::kF32;
  std::map<std::string, Attribute> attributes;

  // Whether the op has any of these attributes, given as in "bias|dropout".
  bool HasOneOf(absl::string_view names) const;

  // Returns the attribute's value, or null if it is absent or has another type.
  template <typename T>
  const T* Find(const std::string& key) const {
    const auto it = attributes.find(key);
    return it == attributes.end() ? nullptr : std::get_if<T>(&it->second);
  }

  template <typename T>
  T Get(const std::string& key, const T& fallback) const {
    const T* value = Find<T>(key);
    return value != nullptr ? *value : fallback;
  }
};

// The API that runs a graph. A case asks for the library's API for graphs, or
// for cuDNN's legacy calls. The guard may send a case of the first kind to
// cudnnTransformTensor instead.
enum class Api : uint8_t { kGraphApi, kTransform, kLegacy };
constexpr auto EnumNames(Api /*unused*/) {
  return std::to_array<absl::string_view>({"graph", "transform", "legacy"});
}

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
  Usage usage;
  Api api = Api::kGraphApi;  // Never Api::kTransform.
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_GRAPH_H_
