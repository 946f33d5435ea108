// Matches the ops of a graph with what one legacy call computes. A call's
// scaling factors, and whatever else it fuses, are ordinary ops of the graph.

#ifndef TENSORSIFT_ENGINE_LEGACY_MATCH_H_
#define TENSORSIFT_ENGINE_LEGACY_MATCH_H_

#include <set>
#include <string>
#include <vector>

#include <absl/strings/str_cat.h>

#include "engine/graph/topology.h"
#include "engine/legacy/plan.h"

namespace tensorsift::legacy {

// A scaling factor: a tensor that is passed by value, or else `constant`.
struct Factor {
  const Tensor* scalar = nullptr;
  double constant = 1;

  bool operator==(const Factor&) const = default;
};

// An input that a call multiplies by a factor.
struct ScaledInput {
  const Tensor* tensor;
  Factor factor;
};

// An output that a call sets to alpha * result + beta * its earlier contents.
struct Blend {
  const Tensor* tensor;
  Factor alpha;
  Factor beta = {.constant = 0};

  bool AddsEarlierContents() const { return beta != Factor{.constant = 0}; }
};

// One attempt to account for every op of a graph with one kind of call. The
// attempt has failed if a requirement did not hold, or if Finish finds an op or
// a tensor that the call does not explain.
class Match {
 public:
  // Plans are appended to `plans`. If that is null, none are wanted.
  Match(const Topology& topology, std::vector<Plan>* plans);

  const Topology& topology() const { return topology_; }
  // Says why the attempt failed. Empty if it has not.
  const std::string& failure() const { return failure_; }

  // Records that the call computes this op.
  void Take(const Node& node) { taken_.insert(&node); }
  // Takes and returns an op with this name that reads `tensor`, or returns
  // null.
  const Node* TakeReader(const Tensor& tensor, absl::string_view op);
  // The same, for a result that the call never stores. Returns null unless the
  // tensor is virtual.
  const Node* TakeFusedReader(const Tensor& tensor, absl::string_view op);
  // Takes the ops that scale a result and add the overwritten input to it, and
  // returns the output that they end in.
  Blend TakeBlend(const Tensor& result);
  // Takes the op that scales an input into this operand, if there is one.
  ScaledInput TakeScaledInput(const Tensor& operand);
  // Records that the call takes this operand as a number. It may be null.
  void TakeScalar(const Tensor* operand);
  // Records that the call allows `output` to overwrite `input`, and returns
  // whether it does.
  bool AllowInPlace(const Tensor& output, const Tensor& input);
  // Records that one op's read of the tensor needs no buffer of its own.
  void ExplainRead(const Tensor& tensor) {
    --unexplained_reads_[topology_.IndexOf(tensor)];
  }

  template <typename... Pieces>
  void Require(bool holds, const Pieces&... requirement) {
    if (!holds && failure_.empty()) failure_ = absl::StrCat(requirement...);
  }
  // Requires tensors that share one descriptor, or have none, to be of this
  // type and packed in row-major order. Null entries are skipped.
  void RequirePacked(const std::vector<const Tensor*>& tensors, DataType type);

  // Ends the attempt, for a call that computes in `compute`. Returns whether it
  // has succeeded and plans are wanted.
  bool Finish(DataType compute);
  void Offer(Plan plan) const { plans_->push_back(std::move(plan)); }

 private:
  // Takes an op that multiplies `tensor` by a scalar, and returns its result
  // and the scalar. Returns `tensor` and a factor of 1 if there is none.
  ScaledInput TakeScaling(const Tensor& tensor);

  const Topology& topology_;
  std::vector<Plan>* plans_;
  std::set<const Node*> taken_;
  // For each tensor, how many of its reads are not yet known to need no buffer
  // of its own. That must end as 0 if the tensor is virtual, is passed by value
  // or is overwritten.
  std::vector<int> unexplained_reads_;
  std::string failure_;
};

// Returns the operand of a binary op that is not `tensor`.
inline const Tensor& OtherOperand(const Node& node, const Tensor& tensor) {
  return *node.in[node.in[0] == &tensor ? 1 : 0];
}

// Returns the type in which a call without a compute type works on this tensor,
// which is also the type of its scaling factors.
inline DataType ComputeTypeFor(const Tensor& tensor) {
  return tensor.type == DataType::kF64 ? DataType::kF64 : DataType::kF32;
}

// Each of these matches one kind of call, starting from its main op.
void MatchCopy(const Node& node, Match& match);
void MatchOpTensor(const Node& node, Match& match);
void MatchReduction(const Node& node, Match& match);
void MatchActivation(const Node& node, Match& match);
void MatchSoftmax(const Node& node, Match& match);
void MatchConvolution(const Node& node, Match& match);
void MatchPooling(const Node& node, Match& match);
void MatchBatchNorm(const Node& node, Match& match);
void MatchBatchNormInference(const Node& node, Match& match);
void MatchBatchNormBackward(const Node& node, Match& match);
void MatchRnn(const Node& node, Match& match);
void MatchCtcLoss(const Node& node, Match& match);
void MatchAffineGrid(const Node& node, Match& match);
void MatchGridSample(const Node& node, Match& match);

}  // namespace tensorsift::legacy

#endif  // TENSORSIFT_ENGINE_LEGACY_MATCH_H_
