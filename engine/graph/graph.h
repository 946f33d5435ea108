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

  int rank() const { return static_cast<int>(dim.size()); }
};

using Attribute = std::variant<bool, int64_t, double, std::string, Dims>;

struct Op {
  std::string name;
  std::vector<std::string> in;
  std::vector<std::string> out;
  DataType compute = DataType::kF32;
  std::map<std::string, Attribute> attributes;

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
