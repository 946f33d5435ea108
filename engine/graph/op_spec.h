// What the project knows about each op, apart from its arithmetic.

#ifndef TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_
#define TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/binding.h"
#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"
#include "engine/graph/violation.h"

namespace tensorsift {
// Each family has a file of its name in engine/ops, oracle and fuzz/generate.
enum class Family : uint8_t {
  kPointwise,
  kReduction,
  kMatmul,
  kConv,
  kAttention,
  kMma,
  kNorm,
  kResample,
  kMovement,
  kBlockScale,
  kMoe,
  kRope
};

template <>
inline constexpr auto kEnumNames<Family> = std::to_array<absl::string_view>(
    {"pointwise", "reduction", "matmul", "conv", "attention", "mma", "norm",
     "resample", "movement", "block_scale", "moe", "rope"});

// Whether NVIDIA documents a graph as supported, from the weakest answer up.
enum class Documented : uint8_t { kNo, kUnknown, kYes };

template <>
inline constexpr auto kEnumNames<Documented> =
    std::to_array<absl::string_view>({"no", "unknown", "yes"});

struct AttributeSpec {
  enum class Kind : uint8_t {
    kFlag,
    kInteger,
    kReal,
    kIntegers,
    kChoice,
    kTensor,  // Names a further input.
    kResult,  // Names a further result.
  };

  std::string name;
  Kind kind;
  bool required = false;
  std::vector<std::string> choices = {};
  // Attributes that it means nothing without. A|B is either.
  std::vector<std::string> needs = {};
  AttributeBinding binding = {};
};

inline AttributeSpec Needing(AttributeSpec spec,
                             std::vector<std::string> needs) {
  spec.needs = std::move(needs);
  return spec;
}

struct OpSpec;

// An op with its names resolved.
struct Node {
  int index = 0;  // In Graph::ops.
  const Op* op = nullptr;
  const OpSpec* spec = nullptr;
  std::vector<const Tensor*> in;
  std::vector<const Tensor*> out;  // Op::out, then the further results.
  // Further inputs, by the attribute that names them.
  std::map<std::string, const Tensor*> attached;
  // Further results likewise, in the order that they have in `out`.
  std::map<std::string, const Tensor*> results;
  struct Ragged {
    const Tensor* tensor;
    const Tensor* offsets;
  };
  std::vector<Ragged> ragged;

  bool Has(const std::string& attribute) const {
    return op->attributes.contains(attribute);
  }
  // These two are null when the attribute is absent.
  const Tensor* Attached(const std::string& attribute) const;
  const Tensor* Result(const std::string& attribute) const;
  std::vector<std::string> ResultNames() const;
  // `in`, then `attached`, then the offsets of `ragged`.
  std::vector<const Tensor*> Operands() const;
  // "op 3 (add)"
  std::string Label() const;
};

struct OpSpec {
  static constexpr int kOneOrMore = -1;

  std::string name;
  Family family;
  int inputs;
  int outputs;
  std::vector<AttributeSpec> attributes;

  // The op's own rules, but for the shapes of its results. The node's tensors
  // have passed the rules for tensors.
  MaybeViolation (*check)(const Node&);
  // The shapes that the results must have. Needs `check` to have passed.
  std::vector<Dims> (*infer)(const Node&);
  // How many terms make one element of a result. Needs a valid graph.
  int64_t (*terms)(const Node&);
  OpBinding binding = {};

  const AttributeSpec* FindAttribute(absl::string_view attribute) const;
};

const std::vector<OpSpec>& AllOpSpecs();
// Null for an unknown op.
const OpSpec* FindOpSpec(absl::string_view name);

// The specs of the two families whose ops the generators enumerate.
std::vector<OpSpec> PointwiseSpecs();
std::vector<OpSpec> NormSpecs();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_
