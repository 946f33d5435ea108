// The interface that each op family implements for the Eigen oracle: how to
// evaluate an op, prepare its inputs and cut it down to size.

#ifndef TENSORSIFT_ORACLE_FAMILY_H_
#define TENSORSIFT_ORACLE_FAMILY_H_

#include <vector>

#include "engine/graph/case.h"
#include "engine/graph/family.h"
#include "engine/graph/plan.h"
#include "oracle/bound.h"
#include "oracle/cut.h"
#include "oracle/inputs.h"
#include "oracle/random.h"

namespace tensorsift::oracle {
// All that is needed to evaluate one op: its operands' bounds, and the
// numerical notes of the plan that will be compared with the result.
struct Evaluation {
  const Node& node;
  const Numerics& numerics;
  const Topology& topology;
  // The bounds of the graph's tensors, by their index in the graph.
  const std::vector<Bounds>& tensors;
  // If false, sums of products get a rounding error even when all operands are
  // integers, and no Scatter narrows it. A cut needs this when its own part of
  // an operand qualifies for those tighter bounds, but the whole operand does
  // not.
  bool products_may_be_exact = true;

  const Bounds& Of(const Tensor& tensor) const {
    return tensors[topology.IndexOf(tensor)];
  }
  const Bounds& In(int operand) const { return Of(*node.in[operand]); }
};

// Wraps the bounds of an op's only result in a list. Writing `{result}` would
// copy them.
inline std::vector<Bounds> OneResult(Bounds result) {
  std::vector<Bounds> results;
  results.push_back(std::move(result));
  return results;
}

// Returns a bound for each value that admits only that value.
Bounds ExactBounds(const std::vector<double>& values);

// A graph's inputs while they are being generated. Each op's family adjusts the
// values through this view.
struct InputDraft {
  const Topology& topology;
  const DataSpec& data;
  Inputs& inputs;
  // How to generate each input whose entry in `inputs` is still empty.
  std::vector<InputRecipe>& recipes;

  // Returns a generated input's values for editing, or null if `tensor` is not
  // a generated input. This creates all values in memory, so use Edit for a
  // tensor that may be large.
  std::vector<double>* Generated(const Tensor& tensor) const;
  // Returns a new random stream that depends only on the case's seed and the
  // tensor's name.
  SplitMix StreamOf(const Tensor& tensor) const;

  // Edit, Rewrite, Fill and Scale change the values of a generated input. They
  // do nothing if the case gives the values, or if `tensor` is null, so an
  // optional operand needs no check.
  void Edit(const Tensor* tensor, InputEdit edit,
            const std::vector<uint64_t>& table = {}) const;
  template <typename Function>
  void Rewrite(const Tensor* tensor, Function of_position_and_value) const {
    std::vector<double>* values =
        tensor == nullptr ? nullptr : Generated(*tensor);
    for (int64_t i = 0; values != nullptr && i < std::ssize(*values); ++i)
      (*values)[i] = of_position_and_value(i, (*values)[i]);
  }
  void Fill(const Tensor* tensor, double value) const {
    Edit(tensor, {InputEdit::Kind::kFill, value});
  }
  void Scale(const Tensor* tensor, double factor) const {
    Edit(tensor, {InputEdit::Kind::kBanded, factor});
  }
  // Draws a generated input of floats from another distribution than the
  // pattern's. With `like`, it also gets the same draws as that tensor.
  void DrawAs(const Tensor* tensor, Draws::Kind kind,
              const Tensor* like = nullptr) const;
};

// Asks a family for a Cut that computes `box` of the node's result number
// `result`.
struct CutRequest {
  const Node& node;
  size_t result;
  const Box& box;
  const Topology& topology;
};

// The functions and settings through which the oracle handles one op family.
struct FamilyOracle {
  // Computes the bounds of the op's results, before they are converted to their
  // tensors' types.
  std::vector<Bounds> (*evaluate)(const Evaluation&);
  // Adjusts generated input values to suit the op, before they are rounded to
  // their types. May be null.
  void (*shape_inputs)(const Node&, const InputDraft&) = nullptr;
  // Computes the inputs that must be consistent with the final values of the
  // others, such as the statistics of a backward pass. May be null.
  void (*derive_inputs)(const Node&, const InputDraft&) = nullptr;
  // Narrows a Cut of the whole op to one that computes the requested box, or a
  // box near it. If this is null, the whole op is evaluated.
  void (*cut)(const CutRequest&, Cut&) = nullptr;
  // The data patterns, besides `integers` and `random`, that are worth running
  // on this family's ops.
  std::vector<Pattern> patterns = {Pattern::kPositive, Pattern::kSpecial};
  // Returns the number of terms in the longest sum of an op whose result is not
  // exact on any data, such as attention. May be null.
  int64_t (*inexact_terms)(const Node&) = nullptr;
  // Whether `shape_inputs` gives the op tighter bounds with the pattern
  // `sparse`. May be null.
  bool (*gains_from_sparse)(const Node&) = nullptr;
};

// Returns a family's oracle. Each family's source file specialises this
// template.
template <Family>
FamilyOracle MakeOracle();
const FamilyOracle& OracleOf(Family family);

}  // namespace tensorsift::oracle

#endif  // TENSORSIFT_ORACLE_FAMILY_H_
