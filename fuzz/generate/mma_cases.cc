// Lists the legal mma instructions, chains them, and edits them into illegal
// ones for MLIR's verifier.

#include "fuzz/generate/mma_cases.h"

#include <algorithm>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/graph/edits.h"
#include "engine/graph/layout.h"
#include "engine/ops/mma.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/generate/common.h"

namespace tensorsift::generate {
namespace {

constexpr double kMmaChainChance = 0.2;
constexpr int64_t kLongestMmaChain = 12;

void SetSizes(Tensor& matrix, const Dims& dim) {
  matrix.dim = dim;
  matrix.stride = PackedStrides(dim);
  matrix.values.clear();
}

// Sets the op's shape [m, n, k], and resizes `matrices`, which are A, B, C and
// D, to match.
void SetMmaShape(Op& op, const std::array<Tensor*, 4>& matrices,
                 const Dims& shape) {
  op.attributes["shape"] = shape;
  SetSizes(*matrices[0], {shape[0], shape[2]});
  SetSizes(*matrices[1], {shape[2], shape[1]});
  SetSizes(*matrices[2], {shape[0], shape[1]});
  SetSizes(*matrices[3], {shape[0], shape[1]});
}

std::array<Tensor*, 4> MatricesOf(Graph& graph, const Op& op) {
  return {FindTensor(graph, op.in[0]), FindTensor(graph, op.in[1]),
          FindTensor(graph, op.in[2]), FindTensor(graph, op.out[0])};
}

// Adds a case for each accumulator type, shape and sparsity selector of the
// form, with operands of the types `a` and `b`.
void AddCasesOfForm(const MmaForm& form, DataType a, DataType b,
                    std::vector<Case>& cases) {
  for (DataType sums : form.accumulators) {
    for (const Dims& shape : form.shapes) {
      Graph graph{{{"a", a},
                   {"b", b},
                   {"c", sums},
                   {.name = "d", .type = sums, .output = true}},
                  {{.name = "mma", .in = {"a", "b", "c"}, .out = {"d"}}}};
      Op& op = graph.ops[0];
      SetMmaShape(op, MatricesOf(graph, op), shape);
      if (form.sparse) op.attributes["sparse"] = true;
      cases.push_back({.graph = graph});
      for (int64_t selector = 1;
           form.sparse && selector < SelectorCount(a, shape[2]); ++selector) {
        op.attributes["selector"] = selector;
        cases.push_back({.graph = graph});
      }
    }
  }
}

// Appends the one op of `single` to the graph. The graph's last result becomes
// that op's input number `operand`.
void AppendMma(Graph& graph, Graph single, int operand) {
  const std::string suffix = absl::StrCat("_", graph.ops.size());
  const std::string result = graph.ops.back().out[0];
  Op op = single.ops[0];
  single.tensors.erase(single.tensors.begin() + operand);
  for (std::string& name : op.in) name += suffix;
  op.out[0] += suffix;
  op.in[operand] = result;
  FindTensor(graph, result)->output = false;
  for (Tensor& tensor : single.tensors) {
    tensor.name += suffix;
    graph.tensors.push_back(tensor);
  }
  graph.ops.push_back(op);
}

Graph DrawSingleMma(Rng& rng) {
  // The form is drawn first. Drawing from all cases would favour the forms that
  // have many mixes of types.
  const MmaForm& form = rng.Among(MmaForms());
  std::vector<Case> cases;
  const DataType a = rng.Among(form.operands);
  AddCasesOfForm(form, a, rng.Among(form.operands), cases);
  Graph graph = rng.Among(cases).graph;
  if (form.sparse && a != DataType::kF32 && rng.Chance(0.25))
    graph.ops[0].attributes["descending"] = true;
  return graph;
}

// Appends a legal mma that can read the graph's last result, if such an mma
// exists.
void ExtendMmaChain(Rng& rng, Graph& graph) {
  const std::string name = graph.ops.back().out[0];
  const Tensor result = *FindTensor(graph, name);
  // Any result can be the next op's accumulator C. A result in f16 can also be
  // the operand A of the shape [16, 8, 8].
  std::vector<std::pair<const Graph*, int>> ways;
  for (const Case& next : LegalMmas()) {
    for (int operand : {0, 2}) {
      const Tensor& taken = next.graph.tensors[operand];
      if (taken.type == result.type && taken.dim == result.dim &&
          (operand == 2 || taken.type == DataType::kF16))
        ways.emplace_back(&next.graph, operand);
    }
  }
  if (ways.empty() ||
      FindTensor(graph, absl::StrCat("d_", graph.ops.size())) != nullptr)
    return;
  const auto [next, operand] = rng.Among(ways);
  AppendMma(graph, *next, operand);
  FindTensor(graph, name)->output = rng.Chance(kExtraOutputChance);
}

// Draws arbitrary sizes for the vector that holds one thread's part of a
// matrix.
Dims DrawFragment(Rng& rng) {
  Dims sizes(rng.Pick({0, 1, 1, 2, 2, 2, 2, 2, 3}));
  for (int64_t& size : sizes)
    size = rng.Pick({1, 1, 2, 2, 2, 4, 4, 3, 8, 16, 0});
  return sizes;
}

// Makes one edit to the op or its matrices that most often makes it illegal.
void CorruptMma(Rng& rng, Graph& graph, Op& op) {
  using enum DataType;
  const std::array<Tensor*, 4> matrices = MatricesOf(graph, op);
  const DataType type = rng.Chance(0.5) ? rng.Any<DataType>()
                                        : rng.Pick({kF16, kF32, kF64, kI32});
  Dims shape = op.Get("shape", Dims());
  // Gives `type` to the matrices from `first` to `last`, of A, B, C and D.
  const auto retype = [&](int first, int last) {
    for (int i = first; i <= last; ++i) {
      matrices[i]->type = type;
      matrices[i]->values.clear();
    }
  };
  const auto shorten_shape = [&] {
    shape.resize(std::min<size_t>(shape.size(), rng.Below(3)));
    op.attributes["shape"] = shape;
  };
  const auto lengthen_shape = [&] {
    for (int64_t more = rng.LogBetween(1, 8); more > 0; --more)
      shape.push_back(rng.Pick({0, 1, 8, 16, -1}));
    op.attributes["shape"] = shape;
  };
  const auto corrupt_shape_entries = [&] {
    for (int64_t& entry : shape) {
      if (rng.Chance(0.6))
        entry = rng.Pick<int64_t>({0, -1, 1, 7, 32, int64_t{1} << 31,
                                   int64_t{1} << 32, INT64_MAX, INT64_MIN, -8,
                                   -16});
    }
    op.attributes["shape"] = shape;
  };
  const auto reshape_matrices = [&] {
    SetMmaShape(op, matrices,
                {rng.Pick({8, 8, 16, 16, 16, 24, 32}),
                 rng.Pick({8, 8, 8, 4, 16}), int64_t{2} << rng.Below(8)});
  };
  const auto set_fragment = [&] {
    op.attributes[std::string(Name(rng.Any<MmaPart>()))] = DrawFragment(rng);
  };
  const auto make_sparse = [&] {
    op.attributes["sparse"] = true;
    op.attributes["selector"] =
        rng.Pick<int64_t>({0, 1, 1, 1, 2, 4, -1, int64_t{1} << 32});
  };
  // A short shape is rare because it may crash the worker, and a restart takes
  // as long as 300 cases.
  rng.RunOneOf({{0.05, shorten_shape},
                {1, lengthen_shape},
                {2, corrupt_shape_entries},
                {3, reshape_matrices},
                {3, [&] { retype(rng.Below(2), 1); }},
                {4, [&] { retype(rng.Pick({2, 2, 3}), rng.Pick({3, 3, 2})); }},
                {4, set_fragment},
                {1, [&] { op.attributes["tf32"] = matrices[0]->type != kF32; }},
                {2, make_sparse}});
}

DataSpec DrawMmaData(Rng& rng) {
  return {DrawDataSeed(rng),
          rng.Pick({Pattern::kIntegers, Pattern::kExtremes})};
}

}  // namespace

const std::vector<Case>& LegalMmas() {
  static const auto* const kCases = [] {
    auto* cases = new std::vector<Case>;
    for (const MmaForm& form : MmaForms()) {
      for (DataType type : form.operands)
        AddCasesOfForm(form, type, type, *cases);
      if (form.operands.size() == 1) continue;
      AddCasesOfForm(form, form.operands[0], form.operands[1], *cases);
      AddCasesOfForm(form, form.operands[1], form.operands[0], *cases);
    }
    return cases;
  }();
  return *kCases;
}

Case Doubled(const Case& single) {
  Case doubled = single;
  AppendMma(doubled.graph, single.graph, 2);
  return doubled;
}

Case GenerateMma(Rng& rng, bool legal) {
  Case drawn{.graph = DrawSingleMma(rng), .data = DrawMmaData(rng)};
  const int64_t further_ops =
      rng.Chance(kMmaChainChance) ? rng.LogBetween(1, kLongestMmaChain) : 0;
  for (int64_t i = 0; i < further_ops; ++i) ExtendMmaChain(rng, drawn.graph);
  if (legal) return drawn;
  Op& op = rng.Among(drawn.graph.ops);
  for (int faults = rng.Pick({1, 1, 2}); faults > 0; --faults)
    CorruptMma(rng, drawn.graph, op);
  return drawn;
}

Case MutateMma(Rng& rng, const Case& parent) {
  Case child{.graph = parent.graph,
             .data = DrawMmaData(rng),
             .library = parent.library};
  if (rng.Chance(kMmaChainChance) &&
      std::ssize(child.graph.ops) < kLongestMmaChain) {
    ExtendMmaChain(rng, child.graph);
  } else {
    CorruptMma(rng, child.graph, rng.Among(child.graph.ops));
  }
  return child;
}

}  // namespace tensorsift::generate
