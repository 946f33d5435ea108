// Executes a graph's list of frontend calls, through the code that
// write_dispatch generates.

#include "engine/cudnn/lowering.h"

#include <stdexcept>

#include "engine/cudnn/dispatch.h"
#include "engine/graph/family.h"

namespace tensorsift::cudnn {
namespace {

constexpr int kFirstWithShapeOverrides = 92100;

void MakeCall(const FrontendCall& call, FeTensors& tensors,
              fe::graph::Graph& graph) {
  static const auto kAddOp =
      TabulateFamilies([]<Family kFamily> { return &AddOp<kFamily>; });
  if (call.kind == FrontendCall::Kind::kAddOp)
    return kAddOp[static_cast<size_t>(call.op->family)](call, tensors, graph);
  FeTensor& tensor = tensors.Convert(call.tensors[0]);
  if (call.kind == FrontendCall::Kind::kNewTensor)
    tensor = graph.tensor(fe::graph::Tensor_attributes());
  if (tensor != nullptr) SetTensor(call, tensors, *tensor);
}

}  // namespace

std::vector<FeTensor> FeTensors::Convert(const std::vector<TensorId>& ids) {
  std::vector<FeTensor> list;
  list.reserve(ids.size());
  for (TensorId id : ids) list.push_back(Convert(id));
  return list;
}

fe::DataType_t FeTensors::Convert(DataType type) {
  using enum fe::DataType_t;
  static constexpr std::array kTypes = {
      HALF, BFLOAT16, FLOAT, DOUBLE, FP8_E4M3, FP8_E5M2, INT4,
      INT8, UINT8,    INT32, INT64,  BOOLEAN,  FP4_E2M1, FP8_E8M0};
  static_assert(kTypes.size() == kEnumNames<DataType>.size());
  return kTypes[static_cast<size_t>(type)];
}

std::vector<std::pair<int64_t, int64_t>> FeTensors::Convert(
    const Ranges& ranges) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (const Dims& range : ranges) pairs.emplace_back(range[0], range[1]);
  return pairs;
}

void LowerGraph(const Topology& topology, fe::graph::Graph& target,
                const std::vector<Field>& unset) {
  const auto calls = CallsOf(topology, Language::kCpp, unset);
  if (!calls.ok())
    throw std::invalid_argument(std::string(calls.status().message()));
  // The graph's default types apply only to the tensors that the frontend
  // creates inside an op, since every other tensor has its own type set.
  if (std::ranges::count(unset, Field::kInputType) == 0)
    target.set_io_data_type(
        FeTensors::Convert(topology.nodes().front().in[0]->type));
  if (std::ranges::count(unset, Field::kResultType) == 0)
    target.set_intermediate_data_type(fe::DataType_t::FLOAT);
  if (std::ranges::count(unset, Field::kCompute) == 0)
    target.set_compute_data_type(fe::DataType_t::FLOAT);
  const Usage& usage = topology.graph().usage;
  if (!usage.override_shapes.empty()) {
    // A frontend built for an older cuDNN would ignore the flag, and would then
    // offer engines that cannot take other shapes.
    if (CUDNN_VERSION < kFirstWithShapeOverrides)
      throw std::invalid_argument(
          "overridden shapes need a frontend that was built for cuDNN 9.21");
    target.set_override_shape_enabled(true);
  }
  if (usage.sm_count != 0)
    target.set_sm_count(static_cast<int32_t>(usage.sm_count));
  FeTensors tensors;
  for (const FrontendCall& call : *calls) {
    if (call.kind != FrontendCall::Kind::kCallback) {
      MakeCall(call, tensors, target);
      continue;
    }
    tensors.Convert(CallbackId{call.tensors[0].index}) =
        [call, tensors](const std::shared_ptr<fe::graph::Graph>& inner,
                        FeTensor argument) mutable {
          tensors.Convert(call.tensors.front()) = std::move(argument);
          for (const FrontendCall& step : call.body)
            MakeCall(step, tensors, *inner);
          return tensors.Convert(call.tensors.back());
        };
  }
}

}  // namespace tensorsift::cudnn
