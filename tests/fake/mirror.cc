// Decodes a plan's inputs from its buffers, evaluates them with the oracle, and
// encodes the results into its outputs.

#include "tests/fake/mirror.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/graph/layout.h"
#include "engine/graph/traits.h"
#include "engine/ops/ragged.h"
#include "oracle/image.h"
#include "oracle/random.h"
#include "oracle/reference.h"

namespace tensorsift {

namespace {

std::string Load(const Tensor& tensor, const void* memory) {
  std::string image;
  for (const Piece& piece : PiecesOf(tensor))
    image.append(static_cast<const char*>(memory) + piece.offset, piece.bytes);
  return image;
}

std::vector<double> Read(const Tensor& tensor, const Dims& batch_offsets,
                         const void* memory) {
  const oracle::ImageMap map(tensor, batch_offsets);
  const std::string image = Load(tensor, memory);
  std::vector<double> values(ElementCount(tensor.dim));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = oracle::Decode(map.Read(image, i), tensor.type);
  return values;
}

void Write(const Tensor& tensor, const Dims& batch_offsets,
           const oracle::Bounds& bounds, void* memory) {
  const oracle::ImageMap map(tensor, batch_offsets);
  std::string image = Load(tensor, memory);
  for (int64_t i = 0; i < std::ssize(bounds); ++i) {
    if (!bounds[i].undefined())
      map.Write(image, i, oracle::Encode(bounds[i].value, tensor.type));
  }
  const char* next = image.data();
  for (const Piece& piece : PiecesOf(tensor)) {
    std::memcpy(static_cast<char*>(memory) + piece.offset, next, piece.bytes);
    next += piece.bytes;
  }
}

// Returns the element of median size among those that are not 0, or null.
oracle::Bound* TypicalElement(oracle::Bounds& bounds) {
  std::vector<oracle::Bound*> nonzero;
  for (oracle::Bound& bound : bounds) {
    if (bound.finite() && bound.value != 0) nonzero.push_back(&bound);
  }
  if (nonzero.empty()) return nullptr;
  std::ranges::sort(nonzero, {}, [](const oracle::Bound* bound) {
    return std::abs(bound->value);
  });
  return nonzero[nonzero.size() / 2];
}

}  // namespace

bool MirrorSupports(const Topology& topology) {
  if (topology.graph().api == Api::kLegacy)
    return CostOf(topology).Within(kOracleLimit);
  return FamiliesOf(topology.graph()) != "pointwise" &&
         !topology.Has(Family::kMma) &&
         CostOf(topology).Within({.elements = 0x1p16,
                                  .buffer_bytes = 0x1p20,
                                  .multiplications = 0x1p20});
}

void RunMirrorKernel(Graph graph, const Bindings& bindings,
                     const std::string& fault) {
  const Topology topology(graph);
  oracle::Inputs inputs(graph.tensors.size());
  // A worker's graph has no values. The tensors that are not ragged are read
  // first, because they hold the offsets at which the ragged tensors' batches
  // lie.
  for (const bool ragged : {false, true}) {
    for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
      const int index = topology.IndexOf(*input);
      if (input->ragged_offset.empty() == ragged) continue;
      inputs[index] = graph.tensors[index].values =
          Read(*input, ragged ? BatchOffsets(*input, topology) : Dims(),
               bindings.tensors[index]);
    }
  }
  for (const Tensor* dump : oracle::RandomOutputs(topology)) {
    oracle::SplitMix stream(1);
    std::vector<double>& mask = inputs[topology.IndexOf(*dump)];
    mask.resize(ElementCount(dump->dim), 1);
    const Node& attention = *std::ranges::find(
        topology.nodes(), dump,
        [](const Node& node) { return node.Result("mask_dump"); });
    for (double& kept : mask) {
      if (fault != "keeps_all" &&
          stream.Unit() < attention.op->Get("dropout", 0.0))
        kept = 0;
    }
  }
  std::vector<oracle::Bounds> outputs = oracle::Evaluate(topology, inputs, {});
  // The mask is written as it was drawn, even with "keeps_all", where the
  // oracle's bounds reject it.
  for (const Tensor* dump : oracle::RandomOutputs(topology))
    std::ranges::transform(inputs[topology.IndexOf(*dump)],
                           outputs[topology.IndexOf(*dump)].begin(),
                           oracle::Bound::Exactly);
  const Tensor& last = *topology.TensorsWith(Role::kOutput).back();
  const bool is_legacy = graph.api == Api::kLegacy;
  const bool is_wrong =
      fault == "wrong_element" ||
      (fault == "wrong_in_place" && !last.overwrites.empty()) ||
      (fault == "wrong_in_both_directions" &&
       std::ranges::count(TraitsOf(topology), "both directions") > 0);
  if (is_wrong || (is_legacy && fault == "unwritten")) {
    if (oracle::Bound* element =
            TypicalElement(outputs[topology.IndexOf(last)])) {
      element->value *= -1;
      if (!is_wrong) *element = oracle::Bound::Undefined();
    }
  }
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    const int index = topology.IndexOf(*output);
    Write(*output, BatchOffsets(*output, topology), outputs[index],
          bindings.tensors[index]);
  }
  if (is_legacy && fault == "red_zone_write")
    static_cast<char*>(
        bindings.tensors[topology.IndexOf(last)])[SpanBytes(last)] = 0;
}

}  // namespace tensorsift
