// Reads bounds back from the GPU reference, and compares them with the Eigen
// oracle's for boxes, single elements or a whole graph.

#include "oracle/device/agreement.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_format.h>

#include "engine/graph/status_macros.h"
#include "oracle/indexing.h"
#include "oracle/long_wgrad.h"
#include "oracle/reference.h"
#include "oracle/sample.h"

namespace tensorsift::reference {

namespace {

// Returns how far the ends of Eigen's and the GPU's bounds may differ. They sum
// in different orders, which is allowed a quarter of the radius, and then round
// to the output's type, which is allowed one unit in the last place.
double AllowedDifference(const oracle::Bound& eigen, const oracle::Bound& gpu,
                         DataType type) {
  if (!eigen.finite() || (eigen.exact() && gpu.exact())) return 0;
  const NumberFormat& format = FormatOf(type);
  const double size =
      std::max({-eigen.low, eigen.high, std::ldexp(1.0, format.min_exponent)});
  return eigen.radius() / 4 +
         (format.precision == 0 ? 0 : std::ldexp(size, 1 - format.precision));
}

bool Covers(const oracle::Bound& outer, const oracle::Bound& inner,
            double slack) {
  if (outer.undefined()) return true;
  if (outer.must_be_nan() || inner.must_be_nan())
    return outer.must_be_nan() == inner.must_be_nan() &&
           outer.Admits(inner.high);
  return outer.low <= inner.low + slack && outer.high >= inner.high - slack;
}

absl::Status Disagreement(const Tensor& output, const Dims& index,
                          const oracle::Bound& gpu,
                          const oracle::Bound& eigen) {
  return absl::InternalError(absl::StrFormat(
      "the GPU's reference disagrees with Eigen on element %s of '%s': it "
      "allows %.9g to %.9g, and Eigen %.9g to %.9g",
      ToString(index), output.name, gpu.low, gpu.high, eigen.low, eigen.high));
}

// Checks that the GPU's bounds for `box` match `eigen`. A narrower bound could
// raise a false alarm, and a wider one could hide a bug.
//
// Eigen treats the sums of a box or batch as exact if its own operands are
// integers, but the GPU does so only if the whole op's are. For the rare
// element whose GPU bound is wider, `inexact` supplies Eigen's bounds without
// that assumption.
absl::Status CheckBounds(const DeviceReference& reference, const Tensor& output,
                         const oracle::Box& box, const oracle::Bounds& eigen,
                         absl::FunctionRef<oracle::Bounds()> inexact) {
  const oracle::Bounds gpu =
      ReadBox(reference.queue(), reference.Of(output).expected, output, box);
  TS_RETURN_IF_ERROR(reference.queue().Finish());
  oracle::Bounds widest;
  for (int64_t i = 0; i < std::ssize(gpu); ++i) {
    const auto is_within = [&](const oracle::Bound& limit) {
      return Covers(limit, gpu[i],
                    AllowedDifference(limit, gpu[i], output.type));
    };
    bool agrees = Covers(gpu[i], eigen[i],
                         AllowedDifference(eigen[i], gpu[i], output.type));
    if (reference.is_widened()) {
      // The GPU's bounds are allowed to be wider here. Eigen's may also be
      // undefined where the GPU's are not, because with a NaN among the
      // elements Eigen's maximum depends on their order.
      agrees = agrees || eigen[i].undefined();
    } else if (agrees && !is_within(eigen[i])) {
      if (widest.empty()) widest = inexact();
      agrees = is_within(widest[i]);
    }
    if (agrees) continue;
    Dims index = oracle::Unravel(i, box.size);
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] += box.first[axis];
    return Disagreement(output, index, gpu[i], eigen[i]);
  }
  return absl::OkStatus();
}

// Returns a BoxReader that downloads inputs and drawn dropout masks from the
// GPU.
auto ReaderOf(const DeviceReference& reference) {
  return [&reference](const Tensor& tensor, const oracle::Box& box) {
    const bool is_input = reference.topology().RoleOf(tensor) == Role::kInput;
    const DeviceArray& store =
        is_input ? reference.Of(tensor).operand : reference.Of(tensor).drawn;
    return store ? ReadBox(reference.queue(), store, tensor, box)
                 : oracle::Bounds();
  };
}

oracle::Bounds EvaluateBox(const DeviceReference& reference,
                           const oracle::BoxPath& path, bool may_be_exact) {
  return path.Evaluate(ReaderOf(reference), reference.numerics(), may_be_exact);
}

// Checks that the GPU's bound for one weight of a wgrad admits the value that
// the host sums. This is affordable even when a box of the wgrad is not.
absl::Status CheckWeight(const DeviceReference& reference, const Tensor& output,
                         const Dims& index) {
  const std::optional<double> value = oracle::SumOneWeight(
      reference.topology(), output, index, ReaderOf(reference));
  if (!value) return absl::OkStatus();
  const oracle::Bound eigen =
      oracle::Stored(oracle::Bound::Exactly(*value), output.type);
  const oracle::Bound gpu =
      ReadBox(reference.queue(), reference.Of(output).expected, output,
              {index, Dims(index.size(), 1)})[0];
  TS_RETURN_IF_ERROR(reference.queue().Finish());
  if (eigen.undefined() || gpu.Admits(eigen.value)) return absl::OkStatus();
  return Disagreement(output, index, gpu, eigen);
}

// Whether `input` is something that a forward pass saves for a backward pass,
// and so is computed from other inputs.
bool IsDerived(const Topology& topology, const Tensor& input) {
  return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
    const auto saved = FamilyOf(node).saved_inputs;
    return saved != nullptr && std::ranges::count(saved(node), &input) > 0;
  });
}

// Checks that the GPU generated the same inputs as the host, and replaces
// `inputs` with the GPU's values. A derived input may differ by one unit in the
// last place, as the GPU takes its sums in another order.
absl::Status CheckAndCopyInputs(const DeviceReference& reference,
                                oracle::Inputs& inputs) {
  const Topology& topology = reference.topology();
  for (const Tensor* input : topology.TensorsWith(Role::kInput)) {
    const int index = topology.IndexOf(*input);
    const oracle::Bounds gpu =
        ReadBox(reference.queue(), reference.Of(*input).operand, *input,
                oracle::Box::Whole(input->dim));
    TS_RETURN_IF_ERROR(reference.queue().Finish());
    for (int64_t i = 0; i < std::ssize(gpu); ++i) {
      const double ours = gpu[i].value;
      const double host = std::exchange(inputs[index][i], ours);
      if (ours == host || (std::isnan(ours) && std::isnan(host))) continue;
      const double slack =
          std::ldexp(std::abs(host), 1 - FormatOf(input->type).precision) +
          0x1p-40;
      if (IsDerived(topology, *input) && std::abs(ours - host) <= slack)
        continue;
      return absl::InternalError(absl::StrFormat(
          "the GPU made %.17g for element %s of '%s', and the host %.17g", ours,
          ToString(oracle::Unravel(i, input->dim)), input->name, host));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<const Tensor*>> CheckBoxes(
    const DeviceReference& reference, uint64_t seed) {
  oracle::SplitMix stream(seed);
  std::vector<const Tensor*> unchecked;
  for (const Tensor* output : reference.topology().TensorsWith(Role::kOutput)) {
    const std::vector<oracle::BoxPath> paths =
        oracle::ChooseBoxes(reference.topology(), *output, stream);
    if (paths.empty()) {
      unchecked.push_back(output);
      const int64_t elements = ElementCount(output->dim);
      for (int64_t position : {elements - 1, stream.Below(elements)})
        TS_RETURN_IF_ERROR(CheckWeight(reference, *output,
                                       oracle::Unravel(position, output->dim)));
    }
    for (const oracle::BoxPath& path : paths)
      TS_RETURN_IF_ERROR(CheckBounds(
          reference, *output, path.box(), EvaluateBox(reference, path, true),
          [&] { return EvaluateBox(reference, path, false); }));
  }
  return unchecked;
}

absl::Status ConfirmWrong(const DeviceReference& reference,
                          const Tensor& output,
                          const oracle::WrongElement& wrong) {
  const oracle::Box element = {wrong.index, Dims(output.rank(), 1)};
  const std::optional<oracle::BoxPath> path =
      oracle::BoxPath::Trace(reference.topology(), output, element);
  // A dropout mask that keeps an implausible share of the weights is wrong only
  // as a whole, so Eigen cannot confirm that from one element.
  if (!path || (reference.is_widened() && reference.Of(output).drawn))
    return absl::OkStatus();
  const oracle::Bound eigen =
      EvaluateBox(reference, *path, true)[element.PositionsIn(path->box())[0]];
  TS_RETURN_IF_ERROR(reference.queue().Finish());
  if (!eigen.Admits(wrong.actual)) return absl::OkStatus();
  return Disagreement(output, wrong.index, wrong.expected, eigen);
}

absl::Status CheckWhole(device::Device& device, const Topology& topology,
                        const DataSpec& data, const Numerics& numerics,
                        int64_t slab_elements) {
  const std::vector<oracle::InputRecipe> recipes =
      oracle::MakeRecipes(topology, data);
  // A dry run without a device measures how much memory the reference needs.
  Queue rehearsal;
  rehearsal.slab_elements = slab_elements;
  DeviceReference(rehearsal, topology, recipes).Compute(numerics);
  TS_ASSIGN_OR_RETURN(const auto memory,
                      device.AllocatePlain(rehearsal.needed_bytes()));
  Queue queue(&device, memory.get());
  queue.slab_elements = slab_elements;
  DeviceReference reference(queue, topology, recipes);
  reference.Compute(numerics);
  oracle::Inputs inputs = oracle::MakeInputs(topology, data);
  TS_RETURN_IF_ERROR(CheckAndCopyInputs(reference, inputs));
  const std::vector<oracle::Bounds> eigen =
      oracle::Evaluate(topology, inputs, numerics);
  for (const Tensor* output : topology.TensorsWith(Role::kOutput)) {
    const int index = topology.IndexOf(*output);
    TS_RETURN_IF_ERROR(CheckBounds(
        reference, *output, oracle::Box::Whole(output->dim), eigen[index], [&] {
          return oracle::Evaluate(topology, inputs, numerics,
                                  /*products_may_be_exact=*/false)[index];
        }));
  }
  return CheckBoxes(reference, data.seed).status();
}

}  // namespace tensorsift::reference
