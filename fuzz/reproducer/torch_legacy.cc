// Translates the ops for which PyTorch makes legacy calls into the functions of
// torch_legacy.py.mustache, and says why it makes none for the others.

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include "engine/ops/ctc.h"
#include "engine/ops/norm.h"
#include "engine/ops/rnn.h"
#include "fuzz/reproducer/derived_inputs.h"
#include "fuzz/reproducer/torch_ops.h"
#include "oracle/norm_formulas.h"

namespace tensorsift::reproducer {
namespace {

// Writes the expression of one op.
class LegacyTorchOp {
 public:
  LegacyTorchOp(const Node& node, const Topology& topology,
                TemplateData& sections)
      : node_(node), topology_(topology), sections_(sections) {}

  absl::StatusOr<std::string> Write() {
    const std::string& name = node_.op->name;
    if (name.starts_with("batchnorm")) return WriteBatchNorm();
    switch (node_.spec->family) {
      case Family::kRnn:
        return WriteRnn();
      case Family::kCtc:
        return WriteCtcLoss();
      case Family::kGrid:
        return WriteGrid();
      default:
        return CannotExpress(
            node_,
            " in a legacy call: it makes those only for batch norm, RNNs, the "
            "CTC loss and grids, and never scales or fuses them");
    }
  }

 private:
  // An input that the backward pass derives is None, like a missing one.
  std::string Argument(const Tensor* tensor) const {
    return tensor == nullptr || NodeDeriving(*tensor, topology_) != nullptr
               ? "None"
               : Variable(*tensor, topology_);
  }
  std::string Arguments(const std::vector<const Tensor*>& tensors) const {
    return absl::StrJoin(tensors, ", ",
                         [&](std::string* out, const Tensor* tensor) {
                           out->append(Argument(tensor));
                         });
  }
  static const char* Flag(const Node& node, const std::string& attribute) {
    return PythonDialect().booleans[node.op->Get(attribute, false)];
  }

  // Picks the op's results from those that `call` returns by name. `names` has
  // the results that are not attributes.
  std::string Pick(Statements names, const std::string& call) {
    sections_["operator"] = true;
    for (const auto& [name, tensor] : node_.results) names.push_back(name);
    return absl::StrCat("operator.itemgetter(\"",
                        absl::StrJoin(names, "\", \""), "\")(", call, ")");
  }

  absl::StatusOr<std::string> WriteBatchNorm() {
    constexpr int kMostAxes = 5;
    const NormParts parts = NormPartsOf(node_);
    if (parts.x->rank() > kMostAxes)
      return CannotExpress(node_, " of this rank");
    sections_["batch_norm"] = true;
    sections_["norm_epsilon"] = oracle::kNormEpsilon;
    const char* per_activation = Flag(node_, "per_activation");
    if (parts.dy != nullptr)
      return Pick({"dx", "dscale", "dbias"},
                  absl::Substitute("batch_norm_backward($0, per_activation=$1)",
                                   Arguments({parts.dy, parts.x, parts.scale,
                                              parts.mean, parts.inv_variance}),
                                   per_activation));
    const bool trains = node_.op->name == "batchnorm";
    std::string call = absl::Substitute(
        "batch_norm($0, training=$1, per_activation=$2",
        Arguments({parts.x, parts.scale, parts.bias, parts.epsilon}),
        PythonDialect().booleans[trains], per_activation);
    if (!trains)
      return Pick({"y"}, absl::Substitute("$0, mean=$1, variance=$2)", call,
                                          Argument(parts.mean),
                                          Argument(parts.inv_variance)));
    if (node_.Has("momentum"))
      absl::SubstituteAndAppend(&call, ", mean=$0, variance=$1, momentum=$2",
                                Argument(node_.Attached("running_mean")),
                                Argument(node_.Attached("running_variance")),
                                Argument(node_.Attached("momentum")));
    return Pick({"y", "mean", "inv_variance"}, call + ")");
  }

  // A backward pass runs its forward pass again, for autograd.
  absl::StatusOr<std::string> WriteRnn() {
    const bool is_backward = node_.forward != nullptr;
    const Node& forward = is_backward ? *node_.forward : node_;
    const RnnSizes sizes(forward);
    if (forward.Has("input_bias") != forward.Has("hidden_bias"))
      return CannotExpress(forward, " with one bias of the two");
    if (forward.Has("padding_fill"))
      return CannotExpress(forward, " with padding_fill");
    if (is_backward && sizes.cell == RnnCell::kRelu &&
        FormatOf(node_.in[0]->type).storage_bits <= 16)
      return CannotExpress(
          node_,
          " of a ReLU in 16 bits, where rounding changes whole gradients");
    sections_["rnn"] = true;
    std::string call = absl::Substitute(
        "rnn(\"$0\", lengths=$1, packed=$2, training=$3, dropout=$4, x=$5",
        Name(sizes.cell), Integers(sizes.lengths, PythonDialect()),
        Flag(forward, "packed"), Flag(forward, "training"),
        Real(forward.op->Get("dropout", 0.0)), Argument(forward.in[0]));
    for (const char* name : kRnnOperands) {
      if (const Tensor* operand = RnnOperand(forward, name))
        absl::StrAppend(&call, ", ", name, "=", Argument(operand));
    }
    if (!is_backward) return Pick({"y"}, call + ")");
    for (const auto& [name, tensor] : node_.attached)
      absl::StrAppend(&call, ", ", name, "=", Argument(tensor));
    return Pick({"dx"},
                absl::StrCat(call, ", dy=", Argument(node_.in[0]), ")"));
  }

  absl::StatusOr<std::string> WriteCtcLoss() {
    constexpr int64_t kLongestLabel = 255;
    const Tensor& x = *node_.in[0];
    const CtcLabels lists(node_);
    if (x.type != DataType::kF32 ||
        std::ranges::min(lists.input_lengths) < x.dim[0] ||
        std::ranges::max(lists.label_lengths) > kLongestLabel)
      return CannotExpress(
          node_, absl::StrCat(" to cuDNN, to which it gives only f32 sequences "
                              "that have every step and at most ",
                              kLongestLabel, " labels"));
    sections_["ctc_loss"] = true;
    return Pick({"loss"}, absl::Substitute(
                              "ctc_loss($0, $1, $2)", Argument(&x),
                              Integers(lists.labels, PythonDialect()),
                              Integers(lists.label_lengths, PythonDialect())));
  }

  std::string WriteGrid() {
    const std::string& name = node_.op->name;
    const bool is_backward = name.ends_with("_backward");
    const std::string arguments = Arguments(node_.in);
    sections_["gradients"] = is_backward;
    if (name.starts_with("grid_sample")) {
      sections_["grid_sample"] = sections_[name] = true;
      return absl::StrCat(name, "(", arguments, ")");
    }
    sections_["affine_grid"] = true;
    const Dims& grid = (is_backward ? node_.in[0] : node_.out[0])->dim;
    // The grid is linear in theta, so any theta gives the same gradient.
    return absl::Substitute(is_backward
                                ? "gradients(lambda theta: affine_grid(theta, "
                                  "$1, $2), [$0.new_zeros($3, 2, 3)], $0)[0]"
                                : "affine_grid($0, $1, $2)",
                            arguments, grid[1], grid[2], grid[0]);
  }

  const Node& node_;
  const Topology& topology_;
  TemplateData& sections_;
};

}  // namespace

absl::StatusOr<std::string> WriteLegacyTorchOp(const Node& node,
                                               const Topology& topology,
                                               TemplateData& sections) {
  return LegacyTorchOp(node, topology, sections).Write();
}

}  // namespace tensorsift::reproducer
