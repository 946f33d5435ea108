// The description of each op, apart from its arithmetic: its operands,
// attributes, constraints, result shapes and binding.

#ifndef TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_
#define TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "engine/graph/binding.h"
#include "engine/graph/enum_names.h"
#include "engine/graph/graph.h"
#include "engine/graph/violation.h"

namespace tensorsift {
// The groups of ops. Each family has a file of its name in engine/ops, oracle
// and fuzz/generate.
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
  kRope,
  kRnn,
  kCtc,
  kGrid,
  kSoftmax,
  kGradient
};

constexpr auto EnumNames(Family /*unused*/) {
  return std::to_array<absl::string_view>(
      {"pointwise", "reduction", "matmul", "conv", "attention", "mma", "norm",
       "resample", "movement", "block_scale", "moe", "rope", "rnn", "ctc",
       "grid", "softmax", "gradient"});
}

// Whether NVIDIA documents a graph as supported. The values are ordered, so
// std::min gives the weaker of two answers.
enum class Documented : uint8_t { kNo, kUnknown, kYes };

constexpr auto EnumNames(Documented /*unused*/) {
  return std::to_array<absl::string_view>({"no", "unknown", "yes"});
}

struct AttributeSpec {
  enum class Kind : uint8_t {
    kFlag,
    kInteger,
    kReal,
    kIntegers,
    kChoice,
    kTensor,  // The name of an optional input tensor.
    kResult,  // The name of an optional result tensor.
  };

  std::string name;
  Kind kind;
  bool required = false;
  std::vector<std::string> choices = {};
  // Other attributes that the op must have if it has this one. An entry "A|B"
  // is met by either.
  std::vector<std::string> needs = {};
  AttributeBinding binding = {};
  // Whether only cuDNN's legacy calls have the attribute. It then has no
  // binding.
  bool is_legacy = false;
};

// Returns `spec` with its `needs` set.
inline AttributeSpec Needing(AttributeSpec spec,
                             std::vector<std::string> needs) {
  spec.needs = std::move(needs);
  return spec;
}

struct OpSpec;

// An op whose spec and tensor names have been resolved to pointers.
struct Node {
  int index = 0;  // The op's index in Graph::ops.
  const Op* op = nullptr;
  const OpSpec* spec = nullptr;
  std::vector<const Tensor*> in;
  // The tensors of Op::out, and then the optional results.
  std::vector<const Tensor*> out;
  // The optional inputs, keyed by the attribute that names each.
  std::map<std::string, const Tensor*> attached;
  // The optional results, keyed by attribute. The map's order is their order in
  // `out`.
  std::map<std::string, const Tensor*> results;
  // A ragged tensor of the op, and the tensor that holds its batch offsets.
  struct Ragged {
    const Tensor* tensor;
    const Tensor* offsets;
  };
  std::vector<Ragged> ragged;
  // For an op with an OpSpec::forward_result, the op that computed that input.
  std::shared_ptr<const Node> forward;

  bool Has(const std::string& attribute) const {
    return op->attributes.contains(attribute);
  }
  // Attached and Result return the optional input or result that an attribute
  // names, or null if the op lacks that attribute.
  const Tensor* Attached(const std::string& attribute) const;
  const Tensor* Result(const std::string& attribute) const;
  // Returns every tensor that the op reads: `in`, then `attached`, then the
  // offsets of `ragged`.
  std::vector<const Tensor*> Operands() const;
  // Returns the op's name in messages, such as "op 3 (add)".
  std::string Label() const;
};

struct OpSpec {
  // The value of `inputs` for an op that takes any positive number of them.
  static constexpr int kOneOrMore = -1;

  std::string name;
  Family family;
  int inputs;
  int outputs;
  std::vector<AttributeSpec> attributes;

  // Checks the op's own constraints, except for the shapes of its results. Each
  // of the node's tensors must already be valid by itself.
  MaybeViolation (*check)(const Node&);
  // Returns the shapes that the results must have. `check` must have passed.
  std::vector<Dims> (*infer)(const Node&);
  // Returns how many terms are combined into one element of a result, such as a
  // matmul's K. The graph must be valid.
  int64_t (*terms)(const Node&);
  OpBinding binding = {};
  // For a backward op that runs after its forward op in the same graph, the
  // position of the input that is the forward op's result. The backward op
  // shares that op's operands and attributes.
  std::optional<int> forward_result;

  const AttributeSpec* FindAttribute(absl::string_view attribute) const;
};

const std::vector<OpSpec>& AllOpSpecs();
// Returns the spec of the op with this name, or null for an unknown op.
const OpSpec* FindOpSpec(absl::string_view name);

// The specs of the two families whose ops the generators enumerate.
std::vector<OpSpec> PointwiseSpecs();
std::vector<OpSpec> NormSpecs();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_GRAPH_OP_SPEC_H_
