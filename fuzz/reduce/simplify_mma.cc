// Simplifies the mma cases that fail on MLIR, by repairing an op or replacing
// it with a plainer one.

#include <algorithm>
#include <string>

#include "engine/graph/edits.h"
#include "engine/graph/validator.h"
#include "engine/ops/mma.h"
#include "engine/ops/mma_instruction.h"
#include "fuzz/generate/mma_cases.h"
#include "fuzz/reduce/simplify.h"

namespace tensorsift::reduce {
namespace {

// Adds each legal mma op that comes before the case's op in LegalMmas.
void AddPlainerMmas(const Case& test_case, Candidates& candidates) {
  const Topology topology(test_case.graph);
  const Node& node = topology.nodes().front();
  for (const Case& legal : generate::LegalMmas()) {
    const Graph& graph = legal.graph;
    const bool same =
        graph.ops[0].attributes == node.op->attributes &&
        std::ranges::equal(graph.tensors.begin(), graph.tensors.begin() + 3,
                           node.in.begin(), node.in.end(), {}, &Tensor::type,
                           &Tensor::type);
    if (same) return;
    candidates.emplace_back(test_case).graph = graph;
  }
}

// Adds candidates that each remove one attribute of the op, or correct its
// shape or one of its types.
void AddRepairs(const Case& test_case, size_t index, Candidates& candidates) {
  const Op& op = test_case.graph.ops[index];
  const auto add = [&]() -> Graph& {
    return candidates.emplace_back(test_case).graph;
  };
  const auto retype = [&](const std::vector<std::string>& names,
                          DataType type) {
    Graph& graph = add();
    for (const std::string& name : names)
      Retype(*FindTensor(graph, name), type);
  };
  for (const auto& [name, value] : op.attributes) {
    if (name != "shape") EraseAttribute(add().ops[index], name);
  }
  Graph& reshaped = add();
  const Tensor a = *FindTensor(reshaped, op.in[0]);
  const Tensor c = *FindTensor(reshaped, op.in[2]);
  reshaped.ops[index].attributes["shape"] = Dims{a.dim[0], c.dim[1], a.dim[1]};
  retype({op.in[1]}, a.type);
  retype({op.out[0]}, c.type);
  const auto form = std::ranges::find_if(MmaForms(), [&](const MmaForm& each) {
    return std::ranges::count(each.operands, a.type) > 0;
  });
  if (form != MmaForms().end() &&
      std::ranges::count(form->accumulators, c.type) == 0) {
    retype({op.in[2]}, form->accumulators.back());
    retype({op.in[2], op.out[0]}, form->accumulators.back());
  }
}

Candidates SimplifyMma(const Case& test_case) {
  Candidates candidates;
  for (size_t i = 0; i < test_case.graph.ops.size(); ++i)
    AddRepairs(test_case, i, candidates);
  if (!FindViolation(test_case.graph) && test_case.graph.ops.size() == 1)
    AddPlainerMmas(test_case, candidates);
  return candidates;
}

std::optional<bool> IsWorthTrying(const judge::Failure& failure,
                                  const Graph& candidate) {
  const Topology now(failure.failing.graph);
  const Topology next(candidate);
  if (FindViolation(next)) {
    const std::optional<FlawedMma> flawed_now = FindMmaFlaw(now);
    const std::optional<FlawedMma> flawed_next = FindMmaFlaw(next);
    return flawed_now && flawed_next &&
           (flawed_now->flaw == flawed_next->flaw ||
            failure.diagnosis.verdict == Verdict::kCrash);
  }
  // MLIR lowers each operand type separately, so a change to another type than
  // f16 could lead to another bug.
  const DataType operands = next.nodes().front().in[0]->type;
  if (!FindViolation(now) && operands != DataType::kF16 &&
      candidate.ops.size() == now.nodes().size() &&
      operands != now.nodes().front().in[0]->type)
    return false;
  return std::nullopt;
}

}  // namespace

// Nothing is shrunk, because an mma instruction's shape fixes all of its sizes.
ReductionStrategy MlirReductionStrategy() {
  return {{DropOps, SimplifyData, SimplifyMma}, nullptr, IsWorthTrying};
}

}  // namespace tensorsift::reduce
