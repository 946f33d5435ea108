// Simplifies what a case computes: its ops, their attributes, its types and its
// data.

#include <algorithm>
#include <set>
#include <utility>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/large.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {

namespace {

// In a graph with more ops than this, a change is tried only on all ops at
// once.
constexpr size_t kFewOps = 8;

// Adds a candidate that has `edit` on every op, and then one for each op alone.
template <typename Edit>
void ForOps(const Case& test_case, Candidates& candidates, Edit edit) {
  const size_t count = test_case.graph.ops.size();
  const auto add = [&](size_t first, size_t last) {
    Graph& graph = candidates.emplace_back(test_case).graph;
    for (size_t i = first; i < last; ++i) edit(graph, graph.ops[i]);
    Prune(graph);
    InferShapes(graph);
  };
  add(0, count);
  for (size_t i = 0; count > 1 && count <= kFewOps && i < count; ++i)
    add(i, i + 1);
}

// Returns whether the candidate is a large graph that needs far more memory or
// arithmetic than `graph`. Without its groups or its broadcast, a large graph
// may take a thousand times as long.
bool IsMuchCostlier(const Graph& candidate, const Graph& graph) {
  constexpr generate::Demand kSlight = {.bytes = 0x1p30,
                                        .multiplications = 0x1p36};
  if (!generate::IsLarge(candidate) || FindViolation(graph)) return false;
  const generate::Demand before = generate::DemandOf(Topology(graph));
  const generate::Demand after = generate::DemandOf(Topology(candidate));
  return after.bytes > 2 * before.bytes + kSlight.bytes ||
         after.multiplications >
             2 * before.multiplications + kSlight.multiplications;
}

}  // namespace

Candidates DropOps(const Case& test_case) {
  const auto count = static_cast<int>(test_case.graph.ops.size());
  const bool valid = !FindViolation(test_case.graph);
  Candidates candidates;
  // Cutting ever shorter runs of ops from both ends takes few tries to find a
  // limit on the graph's length, or a single bad op.
  for (int cut = count / 2; cut > 0; cut /= 2) {
    CutOps(candidates.emplace_back(test_case).graph, count - cut, cut);
    CutOps(candidates.emplace_back(test_case).graph, 0, cut);
  }
  for (int op = 0; count > 1 && count <= 64 && op < count; ++op) {
    if (valid &&
        FamilyOf(test_case.graph.ops[op]).role <= FusionRole::kMovement)
      BypassOp(candidates.emplace_back(test_case).graph, op, 0);
    if (count <= static_cast<int>(kFewOps))
      CutOps(candidates.emplace_back(test_case).graph, op, 1);
  }
  Graph& hidden = candidates.emplace_back(test_case).graph;
  for (Tensor& tensor : hidden.tensors) tensor.output = false;
  Prune(hidden);
  return candidates;
}

Candidates SimplifyOps(const Case& test_case) {
  Candidates candidates;
  if (FindViolation(test_case.graph)) return candidates;
  for (Family family : FamiliesIn(Topology(test_case.graph))) {
    for (OpEdit edit : FamilyOf(family).simplifications) {
      ForOps(test_case, candidates, [&](Graph& graph, Op& op) {
        if (FindOpSpec(op.name)->family == family) edit(graph, op);
      });
    }
  }
  std::set<std::string> names;
  for (const Op& op : test_case.graph.ops) {
    for (const auto& [name, value] : op.attributes) names.insert(name);
  }
  for (const std::string& name : names) {
    ForOps(test_case, candidates, [&](Graph& graph, Op& op) {
      if (const auto drop = FamilyOf(op).drop_attribute) {
        drop(graph, op, name);
      } else {
        EraseAttribute(op, name);
      }
    });
  }
  std::erase_if(candidates, [&](const Case& candidate) {
    return IsMuchCostlier(candidate.graph, test_case.graph);
  });
  return candidates;
}

Candidates SimplifyTypes(const Case& test_case) {
  Candidates candidates;
  const auto retype = [&](DataType type, auto chosen) {
    Graph& graph = candidates.emplace_back(test_case).graph;
    const bool is_legacy = graph.api == Api::kLegacy;
    for (Tensor& tensor : graph.tensors) {
      if (is_legacy && tensor.by_value) {
        tensor.type = DataType::kF32;
      } else if (chosen(tensor)) {
        Retype(tensor, type);
      }
    }
    // Most legacy calls compute in f64 if and only if their data is f64.
    for (Op& op : graph.ops) {
      if (is_legacy && op.compute == DataType::kF64)
        op.compute = DataType::kF32;
    }
    TieLegacyTensors(graph);
  };
  for (Op& op : candidates.emplace_back(test_case).graph.ops)
    op.compute = DataType::kF32;
  std::set<DataType> types;
  for (const Tensor& tensor : test_case.graph.tensors)
    types.insert(tensor.type);
  const Topology topology(test_case.graph);
  // Attention kernels accept f32 only for their statistics.
  const bool heads = HasOperands(topology, Operands::kHeads);
  // Counts and indices must keep the integer types that their ops require.
  const bool counts = HasFamilyThat(topology, &FamilySpec::has_indices) ||
                      HasFamilyThat(topology, &FamilySpec::has_statistics);
  const auto fixed = [&](DataType type) {
    return counts && (type == DataType::kI32 || type == DataType::kI64);
  };
  retype(heads ? DataType::kF16 : DataType::kF32, [&](const Tensor& tensor) {
    return !fixed(tensor.type) &&
           (!heads || (!tensor.dim.empty() && tensor.dim.back() > 1));
  });
  if (heads) {
    retype(DataType::kF32, [](const Tensor& tensor) {
      return Is16BitFloat(tensor.type) && !tensor.dim.empty() &&
             tensor.dim.back() == 1;
    });
  }
  for (DataType type : types) {
    if (type == DataType::kF32 || type == DataType::kF16 || fixed(type))
      continue;
    for (DataType plain : {DataType::kF16, DataType::kF32})
      retype(plain, [&](const Tensor& tensor) { return tensor.type == type; });
  }
  return candidates;
}

void Retype(Tensor& tensor, DataType type) {
  if (std::exchange(tensor.type, type) != type) tensor.values.clear();
}

Case WithPattern(Case test_case, Pattern pattern) {
  test_case.data.pattern = pattern;
  for (Tensor& tensor : test_case.graph.tensors) {
    if (!HoldsParameters(test_case.graph, tensor)) tensor.values.clear();
  }
  return test_case;
}

Candidates SimplifyData(const Case& test_case) {
  Candidates candidates;
  for (Pattern pattern : {Pattern::kIntegers, Pattern::kRandom}) {
    if (pattern >= test_case.data.pattern &&
        !(pattern == Pattern::kIntegers && HasListedValues(test_case)))
      break;
    candidates.push_back(WithPattern(test_case, pattern));
  }
  return candidates;
}

}  // namespace tensorsift::reduce
