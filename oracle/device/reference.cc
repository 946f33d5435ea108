// Lays out a graph's tensors on the GPU, generates its inputs there, and runs
// each op's reference kernels in order.

#include "oracle/device/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "oracle/compare.h"
#include "oracle/reference.h"

namespace tensorsift::reference {

namespace {

void EvaluateNode(const DeviceEvaluation& evaluation) {
  static const auto kFamilies = TabulateFamilies(
      []<Family kFamily> { return &EvaluateOnDevice<kFamily>; });
  kFamilies[static_cast<size_t>(evaluation.node.spec->family)](evaluation);
}

// Whether the op's result can reuse the buffer of `operand`. A pointwise op
// with the same shape and layout reads each element just before it writes it.
bool CanOverwrite(const Node& node, const Tensor& operand) {
  return IsElementwise(*node.op) && operand.dim == node.out[0]->dim &&
         DenseStrides(operand) == DenseStrides(*node.out[0]);
}

}  // namespace

DeviceReference::DeviceReference(
    Queue& queue, const Topology& topology,
    const std::vector<oracle::InputRecipe>& recipes)
    : queue_(&queue),
      topology_(&topology),
      tensors_(recipes.size()),
      draws_(recipes.size()) {
  Allocate();
  for (const Tensor* input : topology.TensorsWith(Role::kInput))
    Generate(*input, recipes[topology.IndexOf(*input)]);
  for (const Node& node : topology.nodes()) Derive(node);
}

void DeviceReference::Allocate() {
  using enum DeviceArray::Kind;
  std::vector<std::pair<DeviceArray*, double>> offsets;
  double bytes = 0;
  const auto add = [&](const Tensor& tensor, DeviceArray& store,
                       const DeviceArray& of) {
    store = of;
    offsets.emplace_back(&store, bytes);
    bytes += 256 * std::ceil(static_cast<double>(ElementCount(tensor.dim)) *
                             static_cast<double>(of.BytesPerElement()) / 256);
  };
  for (const Tensor* input : topology_->TensorsWith(Role::kInput))
    add(*input, tensors_[topology_->IndexOf(*input)].operand,
        {kValues, input->type});
  for (const Tensor* output : topology_->TensorsWith(Role::kOutput))
    add(*output, tensors_[topology_->IndexOf(*output)].expected,
        {kExpected, output->type});
  for (const Tensor* dump : oracle::RandomOutputs(*topology_))
    add(*dump, draws_[topology_->IndexOf(*dump)], {kValues, DataType::kI8});
  words_ = static_cast<int64_t>(std::min(bytes / 8, 0x1p56));
  memory_ = queue_->Zeros<uint64_t>(words_);
  for (const auto& [store, offset] : offsets)
    store->data =
        std::bit_cast<void*>(std::bit_cast<uintptr_t>(memory_.get()) +
                             static_cast<uintptr_t>(std::min(offset, 0x1p59)));
}

// Fills in `firsts` for `input`. Its walk alone handles axes of stride 0. Any
// other overlap needs a table of the first position at each address, and the
// returned buffer owns that table.
DeviceBuffer DeviceReference::FindFirstPositions(const Tensor& input,
                                                 FirstPositions& firsts) const {
  Dims positions = RowMajorStrides(input.dim);
  Tensor rest{.type = input.type, .dim = input.dim, .stride = input.stride};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.stride[axis] != 0) continue;
    positions[axis] = 0;
    rest.dim[axis] = 1;
  }
  firsts.walk = {input.dim, OrderOf(input), {positions, input.stride}};
  if (FindOverlap(rest).kind == Overlap::Kind::kNone) return {};
  DeviceBuffer table = queue_->Zeros<uint64_t>(SpanElements(input));
  firsts.inverted_first = table.get<uint64_t>();
  queue_->Run(FirstAtAddressKernel{firsts}, ElementCount(input.dim));
  return table;
}

void DeviceReference::Generate(const Tensor& input,
                               const oracle::InputRecipe& recipe) {
  const DeviceBuffer values = queue_->Upload(recipe.values);
  const DeviceBuffer edits = queue_->Upload(recipe.edits);
  const DeviceBuffer table = queue_->Upload(recipe.table);
  GenerateKernel kernel{
      .input = Of(input).operand,
      .values = values.get<double>(),
      .draws = recipe.draws,
      .edits = {edits.get<oracle::InputEdit>(), recipe.edits.size()},
      .table = table.get<uint64_t>()};
  const DeviceBuffer firsts = FindFirstPositions(input, kernel.firsts);
  queue_->Run(kernel, ElementCount(input.dim));
}

// Computes the inputs that a backward op takes from its forward pass, and then
// makes elements that share an address equal again.
void DeviceReference::Derive(const Node& node) {
  if (FamilyOf(node).saved_inputs == nullptr) return;
  EvaluateNode({*queue_, node, numerics_, *topology_, tensors_, is_widened_,
                /*derives_inputs=*/true});
  for (const Tensor* input : node.Operands()) {
    if (!oracle::IsGenerated(*topology_, *input) ||
        FindOverlap(*input).kind == Overlap::Kind::kNone)
      continue;
    ShareAddressesKernel kernel{.input = Of(*input).operand,
                                .dense_of_position = DenseOfPosition(*input)};
    const DeviceBuffer firsts = FindFirstPositions(*input, kernel.firsts);
    queue_->Run(kernel, ElementCount(input->dim));
  }
}

void DeviceReference::Compute(const Numerics& numerics) {
  numerics_ = numerics;
  is_widened_ = false;
  std::vector<const Node*> last_reader(tensors_.size());
  for (const Node& node : topology_->nodes()) {
    for (const Tensor* operand : node.Operands())
      last_reader[topology_->IndexOf(*operand)] = &node;
  }
  std::vector<DeviceBuffer> passed_on(tensors_.size());
  for (const Node& node : topology_->nodes()) {
    // `spent` takes the buffers of the operands that no later op reads. They
    // are reused for the result or freed after this op.
    std::vector<std::pair<const Tensor*, DeviceBuffer>> spent;
    for (const Tensor* operand : node.Operands()) {
      const int index = topology_->IndexOf(*operand);
      if (last_reader[index] == &node && passed_on[index].get() != nullptr)
        spent.emplace_back(operand, std::move(passed_on[index]));
    }
    for (const Tensor* result : node.out) {
      const int index = topology_->IndexOf(*result);
      if (last_reader[index] == nullptr) continue;
      const auto reused = std::ranges::find_if(spent, [&](const auto& entry) {
        return CanOverwrite(node, *entry.first);
      });
      passed_on[index] =
          reused != spent.end()
              ? std::move(reused->second)
              : queue_->Allocate<oracle::Bound>(ElementCount(result->dim));
      tensors_[index].operand = {DeviceArray::Kind::kBounds, result->type,
                                 passed_on[index].get()};
    }
    EvaluateNode({*queue_, node, numerics_, *topology_, tensors_, is_widened_});
  }
}

bool DeviceReference::IsConclusive() const {
  using Counts = TightnessKernel::Counts;
  constexpr int64_t kSampleSize = 1 << 16;
  uint64_t present = 0;
  for (const Tensor* output : topology_->TensorsWith(Role::kOutput)) {
    const DeviceArray& expected = Of(*output).expected;
    const int64_t elements = ElementCount(output->dim);
    const auto has_enough = [&](double typical_size) {
      const DeviceBuffer buffer = queue_->Zeros<Counts>(1);
      queue_->Run(TightnessKernel{expected, typical_size, buffer.get<Counts>()},
                  elements);
      const auto counts = queue_->Download<Counts>(buffer);
      present += counts.present;
      return 2 * counts.tight >= counts.present;
    };
    // Most outputs are tight enough even at the smallest scale, which spares
    // computing their median.
    if (has_enough(oracle::kSmallestScale)) continue;
    oracle::Bounds sample(std::min(elements, kSampleSize));
    queue_->Run(
        GatherKernel{.from = expected,
                     .walk = DenseOfPosition(*output),
                     .scatter_over = elements > kSampleSize ? elements : 0,
                     .to = queue_->scratch<oracle::Bound>()},
        std::ssize(sample));
    queue_->Download(queue_->scratch<oracle::Bound>(), std::span(sample));
    if (!has_enough(oracle::TypicalSize(sample))) return false;
  }
  return present > 0;
}

DeviceArray DeviceReference::AdoptDraws(const Tensor& dump) {
  const int index = topology_->IndexOf(dump);
  return tensors_[index].drawn = draws_[index];
}

void DeviceReference::Digest(uint64_t* digest) const {
  queue_->Run(DigestKernel{memory_.get<uint64_t>(), digest}, words_);
}

}  // namespace tensorsift::reference
