// Picks the plainest generated graphs for each op, and rewrites them in each
// layout and type.

#include "fuzz/generate/probes.h"

#include <algorithm>
#include <map>

#include "engine/graph/edits.h"
#include "engine/graph/family.h"
#include "engine/graph/layout.h"
#include "engine/graph/layout_traits.h"
#include "engine/graph/tiles.h"
#include "engine/graph/traits.h"
#include "engine/graph/validator.h"
#include "fuzz/generate/generator.h"

namespace tensorsift::generate {

namespace {

// Returns the first node of the named op, which the graph must have.
const Node& NodeNamed(const Topology& topology, const std::string& op) {
  return *std::ranges::find(topology.nodes(), op,
                            [](const Node& node) { return node.op->name; });
}

// Whether the tensor's innermost axis ends inside a vector of 16 elements,
// beyond that vector's first element.
bool HasPartialVector(const Tensor& tensor) {
  return tensor.dim[OrderOf(tensor).back()] % 16 > 1;
}

// Returns the plainest graphs in the pool that contain the op. Some ops run
// only in a fusion, so the result can have both single ops and fusions.
std::vector<Graph> PlainestGraphsWith(const std::string& op,
                                      const std::vector<Graph>& pool) {
  constexpr size_t kOfEachKind = 2;
  std::vector<std::tuple<bool, size_t, const Graph*>> ranked;
  for (const Graph& graph : pool) {
    if (std::ranges::count(graph.ops, op, &Op::name) == 0) continue;
    const Topology topology(graph);
    const Dims& dim = NodeNamed(topology, op).in[0]->dim;
    const size_t oddness =
        4 * NotableTraitsOf(topology).size() + 3 * std::ranges::count(dim, 1) +
        4 * std::ranges::count_if(graph.tensors, HasPartialVector) +
        (IsDocumented(topology) == Documented::kYes ? 0 : 8);
    ranked.emplace_back(graph.ops.size() > 1, oddness, &graph);
  }
  std::ranges::sort(ranked);
  // Where the op runs alone, fusions are dropped, because their other ops would
  // bring restrictions of their own.
  const bool keeps_fusions = FamilyOf(FindOpSpec(op)->family).may_need_fusion;
  std::vector<Graph> examples;
  std::map<bool, size_t> taken;
  for (const auto& [fused, oddness, graph] : ranked) {
    if ((keeps_fusions || !fused) && taken[fused]++ < kOfEachKind)
      examples.push_back(*graph);
  }
  return examples;
}

std::vector<Graph> GenerateGraphPool() {
  constexpr int kDraws = 1500;
  Rng rng(1);
  std::vector<Graph> pool;
  using enum Focus;
  for (Focus focus :
       {kBroadcast, kBroadcast, kMma, kMatmul, kConv, kReduction, kAttention,
        kFusion, kNorm, kResample, kMovement, kBlockScale, kMoe}) {
    for (int i = 0; i < kDraws; ++i) {
      Graph graph = Generate(rng, focus, /*documented=*/true).graph;
      if (graph.usage == Usage() && !FindViolation(graph))
        pool.push_back(std::move(graph));
    }
  }
  return pool;
}

// Gives the graph the layout with this index in the op's FamilySpec::layouts.
// "column_major" applies only to a product's second operand, and the other
// layouts to all tensors. "transposed" means channels last from rank 4 up, and
// column-major below that.
void SetProbeLayout(Graph& graph, const std::string& op, size_t layout) {
  const Topology topology(graph);
  const Node& node = NodeNamed(topology, op);
  const bool product = FamilyOf(node).layouts.back() == "column_major";
  for (Tensor& tensor : graph.tensors) {
    if (IsTiled(tensor) || !tensor.ragged_offset.empty()) continue;
    const int rank = tensor.rank();
    AxisOrder order = RowMajor(rank);
    if (FamilyOf(node).operands == Operands::kHeads) {
      if (tensor.dim[3] > 1) order = UsualOrders(topology, rank)[layout];
    } else if (layout > 0 && (!product || &tensor == node.in[1])) {
      order = rank > 3 ? ChannelsLast(rank) : ColumnMajor(rank);
    }
    tensor.stride = PackedStrides(tensor.dim, order);
  }
}

// Gives `type` to the op's data, while scales, statistics and indices keep
// their types. With `wide_result`, the outputs get a 32-bit type instead.
void SetProbeType(Graph& graph, const std::string& name, DataType type,
                  bool wide_result) {
  Op& op = *std::ranges::find(graph.ops, name, &Op::name);
  const Tensor first = *FindTensor(graph, op.in[0]);
  const bool only_full_size = FamilyOf(op).has_statistics;
  for (Tensor& tensor : graph.tensors) {
    const bool data = tensor.type == first.type &&
                      !(only_full_size && first.type == DataType::kF32 &&
                        tensor.dim != first.dim);
    if (data && !(name == "reduction" && tensor.output))
      tensor.type = wide_result && tensor.output
                        ? (IsFloat(type) ? DataType::kF32 : DataType::kI32)
                        : type;
  }
  if (type == DataType::kF64) op.compute = type;
  if (wide_result && !IsFloat(type)) op.compute = DataType::kI32;
}

}  // namespace

std::vector<SupportProbe> MakeProbes(const std::vector<std::string>& ops) {
  const std::vector<Graph> pool = GenerateGraphPool();
  std::vector<SupportProbe> probes;
  for (const std::string& op : ops) {
    const std::vector<Graph> examples = PlainestGraphsWith(op, pool);
    const std::vector<std::string>& layouts =
        FamilyOf(FindOpSpec(op)->family).layouts;
    for (size_t layout = 0; layout < layouts.size(); ++layout) {
      for (DataType type : AllValues<DataType>()) {
        SupportProbe& probe =
            probes.emplace_back(SupportProbe{op, layouts[layout], type});
        for (size_t i = 0;
             i < examples.size() * (FormatOf(type).storage_bits <= 8 ? 2 : 1);
             ++i) {
          Graph graph = examples[i % examples.size()];
          SetProbeLayout(graph, op, layout);
          SetProbeType(graph, op, type, /*wide_result=*/i >= examples.size());
          if (!FindViolation(graph)) probe.graphs.push_back(std::move(graph));
        }
      }
    }
  }
  return probes;
}

}  // namespace tensorsift::generate
