// D = A B + C on logical matrices, in a shape that tensor cores have.

#include "engine/graph/mma.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "engine/graph/op_rules.h"

namespace tensorsift {
namespace {

template <typename T>
bool Contains(const std::vector<T>& list, const T& value) {
  return std::ranges::find(list, value) != list.end();
}

const MmaForm* FindForm(const Node& node) {
  for (const MmaForm& form : MmaForms()) {
    if (form.sparse == node.op->Get("sparse", false) &&
        Contains(form.operands, node.in[0]->type) &&
        Contains(form.operands, node.in[1]->type) &&
        Contains(form.accumulators, node.in[2]->type) &&
        node.out[0]->type == node.in[2]->type) {
      return &form;
    }
  }
  return nullptr;
}

MaybeViolation Check(const Node& node) {
  const Dims shape = node.op->Get("shape", Dims());
  if (shape.size() != 3) {
    return Violates(Rule::kMmaShape, node.Label(), " has shape ",
                    ToString(shape), " of ", shape.size(),
                    " entries; it needs three: M, N and K");
  }
  const MmaForm* form = FindForm(node);
  if (form == nullptr) {
    return Violates(Rule::kType, node.Label(), " has no tensor-core form for ",
                    Name(node.in[0]->type), " * ", Name(node.in[1]->type),
                    " + ", Name(node.in[2]->type), " -> ",
                    Name(node.out[0]->type));
  }
  if (!Contains(form->shapes, shape)) {
    return Violates(Rule::kMmaShape, node.Label(), " has shape ",
                    ToString(shape), "; ", form->sparse ? "sparse " : "",
                    Name(node.in[0]->type), " takes ",
                    absl::StrJoin(form->shapes, " or ",
                                  [](std::string* out, const Dims& legal) {
                                    out->append(ToString(legal));
                                  }));
  }
  const std::array<Dims, 3> matrices = {
      {{shape[0], shape[2]}, {shape[2], shape[1]}, {shape[0], shape[1]}}};
  for (size_t i = 0; i < matrices.size(); ++i) {
    if (node.in[i]->dim != matrices[i]) {
      return Violates(Rule::kShape, node.Label(), " of shape ", ToString(shape),
                      " needs '", node.in[i]->name, "' to be ",
                      ToString(matrices[i]), ", not ",
                      ToString(node.in[i]->dim));
    }
  }
  return std::nullopt;
}

std::vector<Dims> Infer(const Node& node) { return {node.in[2]->dim}; }

int64_t Terms(const Node& node) { return node.in[0]->dim[1] + 1; }

Documented IsDocumented(const Node& node, const Topology& topology) {
  return std::min(DocumentedTypes(node),
                  std::max(DocumentedLayout(node, topology, RowMajor(2)),
                           Documented::kUnknown));
}

}  // namespace

const std::vector<MmaForm>& MmaForms() {
  using enum DataType;
  // f32 operands stand for tf32. The single-bit forms do not multiply.
  static const auto* const kForms = new std::vector<MmaForm>{
      {false, {kF16}, {kF16, kF32}, {{8, 8, 4}, {16, 8, 8}, {16, 8, 16}}},
      {false, {kBf16}, {kF32}, {{16, 8, 8}, {16, 8, 16}}},
      {false, {kF32}, {kF32}, {{16, 8, 4}, {16, 8, 8}}},
      {false, {kF64}, {kF64}, {{8, 8, 4}, {16, 8, 4}, {16, 8, 8}, {16, 8, 16}}},
      {false, {kE4m3, kE5m2}, {kF16, kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {false, {kI8, kU8}, {kI32}, {{8, 8, 16}, {16, 8, 16}, {16, 8, 32}}},
      {false, {kI4}, {kI32}, {{8, 8, 32}, {16, 8, 32}, {16, 8, 64}}},
      {true, {kF16}, {kF16, kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {true, {kBf16}, {kF32}, {{16, 8, 16}, {16, 8, 32}}},
      {true, {kF32}, {kF32}, {{16, 8, 8}, {16, 8, 16}}},
      {true, {kE4m3, kE5m2}, {kF32}, {{16, 8, 64}}},
      {true, {kI8, kU8}, {kI32}, {{16, 8, 32}, {16, 8, 64}}},
      {true, {kI4}, {kI32}, {{16, 8, 64}, {16, 8, 128}}},
  };
  return *kForms;
}

DataType MmaComputeType(const Node& node) {
  const DataType accumulator = node.in[2]->type;
  return accumulator == DataType::kF16 ? DataType::kF32 : accumulator;
}

std::vector<OpSpec> MmaSpecs() {
  using Kind = AttributeSpec::Kind;
  return {{"mma",
           Family::kMma,
           3,
           1,
           {{"shape", Kind::kIntegers, true}, {"sparse", Kind::kFlag}},
           Check,
           Infer,
           Terms,
           IsDocumented}};
}

}  // namespace tensorsift
