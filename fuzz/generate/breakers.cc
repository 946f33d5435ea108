// The breakers: random edits that each try to make a graph violate one kind of
// constraint.

#include <algorithm>
#include <array>
#include <cstdint>
#include <variant>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/sketch.h"
#include "fuzz/generate/variations.h"

namespace tensorsift::generate {

namespace {

// What a breaker works on: one op of the graph, an operand and a result of it.
struct BreakSite {
  Rng& rng;
  Graph& graph;
  Op& op;
  Tensor& in;
  Tensor& out;
};

void Repack(Tensor& tensor) { tensor.stride = PackedStrides(tensor.dim); }

void BreakDimension(const BreakSite& site) {
  Tensor& tensor = site.rng.Chance(0.5) ? site.in : site.out;
  const int axis = site.rng.Below(tensor.dim.size());
  const int64_t old_size = tensor.dim[axis];
  const auto size = site.rng.Pick<int64_t>({0, -1, -old_size});
  // If every tensor gets the same bad size, the shapes still agree, so only a
  // check of the size itself can catch it.
  const bool everywhere = site.rng.Chance(0.6);
  for (Tensor& other : site.graph.tensors) {
    if ((everywhere || &other == &tensor) && axis < other.rank() &&
        other.dim[axis] == old_size)
      other.dim[axis] = size;
  }
}

void BreakShape(const BreakSite& site) {
  Tensor& tensor = site.rng.Chance(0.5) ? site.in : site.out;
  Dims dim = tensor.dim;
  int64_t& size = site.rng.Among(dim);
  size = site.rng.Pick<int64_t>({size + 1, size * 2, size + 8,
                                 std::max<int64_t>(size - 1, 1),
                                 std::max<int64_t>(size / 2, 1)});
  Resize(tensor, dim);
}

void BreakRank(const BreakSite& site) {
  if (site.rng.Chance(0.3)) {
    site.in.stride.pop_back();
  } else if (site.rng.Chance(0.5)) {
    site.in.dim.push_back(site.rng.Between(2, 3));
    Repack(site.in);
  } else {
    for (Tensor& tensor : site.graph.tensors) {
      tensor.dim.resize(kMaxRank + 1, 1);
      Repack(tensor);
    }
  }
}

void BreakStride(const BreakSite& site) {
  int64_t& stride =
      site.rng.Among(site.rng.Chance(0.5) ? site.in.stride : site.out.stride);
  stride = -stride;
}

void BreakOverflow(const BreakSite& site) {
  const int axis = site.rng.Below(site.in.dim.size());
  const int64_t huge =
      site.rng.Pick<int64_t>({int64_t{1} << 61, int64_t{1} << 62, INT64_MAX});
  if (site.rng.Chance(0.5)) {
    site.in.stride[axis] = huge;
    return;
  }
  for (Tensor& tensor : site.graph.tensors) {
    if (axis < tensor.rank()) tensor.dim[axis] = huge;
  }
}

void BreakOverlap(const BreakSite& site) {
  int64_t& stride = site.rng.Among(site.out.stride);
  stride = site.rng.Pick<int64_t>({0, 1, stride - 1, stride / 2});
}

void BreakType(const BreakSite& site) {
  site.op.compute = site.rng.Pick(
      {DataType::kBool, DataType::kI8, DataType::kI32, DataType::kI64});
}

void BreakAttribute(const BreakSite& site) {
  for (auto& [name, value] : site.op.attributes) {
    if (!site.rng.Chance(0.5)) continue;
    if (auto* list = std::get_if<Dims>(&value)) {
      *list = CorruptList(site.rng, *list);
    } else if (auto* axis = std::get_if<int64_t>(&value)) {
      *axis = site.rng.Pick<int64_t>({-2, site.in.rank(), 1000});
    }
    return;
  }
}

void BreakAlignment(const BreakSite& site) {
  site.in.alignment = site.rng.Pick({0, -16, 3, 24});
}

void BreakByValue(const BreakSite& site) {
  (site.rng.Chance(0.7) ? site.in : site.out).by_value = true;
}

void BreakIndex(const BreakSite& site) {
  Tensor& tensor = site.rng.Among(site.graph.tensors);
  if (tensor.type == DataType::kI32)
    tensor.values.assign(ElementCount(tensor.dim),
                         site.rng.Pick({-1, 1 << 20}));
}

// Connects ops and tensors wrongly. cudnn-frontend's interface cannot express
// such graphs, so they test our validator.
void BreakWiring(const BreakSite& site) {
  site.rng.RunAnyOf({[&] { site.op.in[0] = site.out.name; },
                     [&] { site.op.in[0] = "missing"; },
                     [&] { site.op.in.pop_back(); },
                     [&] { site.graph.ops.push_back(Op(site.op)); },
                     [&] { site.graph.tensors.push_back(Tensor(site.in)); }});
}

}  // namespace

void MakeInvalid(Rng& rng, Graph& graph) {
  constexpr std::array kBreakers = {
      BreakDimension, BreakShape,   BreakShape,     BreakShape,
      BreakRank,      BreakStride,  BreakOverflow,  BreakOverlap,
      BreakOverlap,   BreakType,    BreakAttribute, BreakAttribute,
      BreakAlignment, BreakByValue, BreakIndex,     BreakWiring};
  // An edit may happen to leave the graph valid. The loop ends because
  // BreakWiring never does.
  while (true) {
    Graph broken = graph;
    Op& op = rng.Among(broken.ops);
    rng.Among(kBreakers)({rng, broken, op,
                          *FindTensor(broken, rng.Among(op.in)),
                          *FindTensor(broken, op.out[0])});
    if (FindViolation(broken)) {
      graph = std::move(broken);
      return;
    }
  }
}

}  // namespace tensorsift::generate
