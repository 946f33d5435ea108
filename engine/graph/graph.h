// A graph as its author wrote it. Nothing here needs it to be valid.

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

// An order of elements that no strides give. engine/graph/tiles.h has them.
enum class Reordering : uint8_t { kNone, kTiles128x4 };
template <>
inline constexpr auto kEnumNames<Reordering> =
    std::to_array<absl::string_view>({"none", "f8_128x4"});

struct Tensor {
  std::string name;
  DataType type = DataType::kF32;
  Dims dim;
  Dims stride;  // In elements.
  bool output = false;
  int64_t alignment = kDefaultAlignment;  // In bytes.
  bool by_value = false;
  std::vector<double> values;  // Row-major; generated when empty.
  std::string ragged_offset;   // The tensor that says where each batch starts.
  int64_t ragged_multiplier = 1;  // The unit of those offsets, in elements.
  // So many neighbours along the axis lie side by side, as in NC/32HW32.
  int64_t vector_count = 1;
  int64_t vector_axis = 1;
  Reordering reordering = Reordering::kNone;

  int rank() const { return static_cast<int>(dim.size()); }
};

using Attribute = std::variant<bool, int64_t, double, std::string, Dims>;

struct Op {
  std::string name;
  std::vector<std::string> in;
  std::vector<std::string> out;
  DataType compute = DataType::kF32;
  std::map<std::string, Attribute> attributes;

  // Takes a name, or several with | between them.
  bool HasOneOf(absl::string_view names) const;

  // Null when the attribute is absent.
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

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Op> ops;
  Usage usage;
};

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_GRAPH_H_
