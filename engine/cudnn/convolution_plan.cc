// Creates the backend descriptors of a convolution, its engine, its knobs and
// its execution plan.

#include "engine/cudnn/convolution_plan.h"

#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "engine/cudnn/refusal.h"
#include "engine/graph/executor.h"
#include "engine/graph/status_macros.h"
#include "engine/graph/topology.h"
#include "engine/ops/conv.h"

namespace tensorsift::cudnn {

namespace {

absl::Status CheckBackend(cudnnStatus_t status) {
  return CheckCudnn("the backend's API", status);
}

// One attribute of a backend descriptor, as cudnnBackendSetAttribute takes it.
struct Setting {
  template <typename Value>
  Setting(cudnnBackendAttributeName_t attribute,
          cudnnBackendAttributeType_t type_of_values, const Value* first,
          size_t how_many = 1)
      : name(attribute),
        type(type_of_values),
        values(static_cast<const void*>(first)),
        count(how_many) {}

  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  const void* values;
  size_t count;
};

Setting Integers(cudnnBackendAttributeName_t name, const Dims& values) {
  return {name, CUDNN_TYPE_INT64, values.data(), values.size()};
}

Setting Part(cudnnBackendAttributeName_t name,
             const cudnnBackendDescriptor_t& part) {
  return {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, &part};
}

// Makes backend descriptors, and keeps them alive. After the first error it
// makes no more calls, so a caller checks `status` once, at the end.
struct DescriptorMaker {
  // Returns a finalized descriptor, which is not usable after an error.
  cudnnBackendDescriptor_t Make(cudnnBackendDescriptorType_t type,
                                const std::vector<Setting>& settings) {
    cudnnBackendDescriptor_t descriptor = nullptr;
    if (status.ok())
      status = CheckBackend(cudnnBackendCreateDescriptor(type, &descriptor));
    if (status.ok())
      made.emplace_back(descriptor, cudnnBackendDestroyDescriptor);
    for (const auto& [name, value_type, values, count] : settings) {
      if (status.ok())
        status = CheckBackend(cudnnBackendSetAttribute(
            descriptor, name, value_type, static_cast<int64_t>(count), values));
    }
    if (status.ok()) status = CheckBackend(cudnnBackendFinalize(descriptor));
    return descriptor;
  }

  cudnnDataType_t TypeOf(DataType type) {
    if (type == DataType::kF16) return CUDNN_DATA_HALF;
    if (type == DataType::kBf16) return CUDNN_DATA_BFLOAT16;
    if (type != DataType::kF32)
      status.Update(
          {kDeclined, "its knobs can be set for f16, bf16 and f32 only"});
    return CUDNN_DATA_FLOAT;
  }

  absl::Status status;
  std::vector<BackendDescriptor> made;
};

// A tensor's uid is its index in the graph.
cudnnBackendDescriptor_t MakeTensor(const Tensor& tensor, int64_t uid,
                                    DescriptorMaker& maker) {
  const cudnnDataType_t type = maker.TypeOf(tensor.type);
  const int64_t alignment = tensor.alignment;
  return maker.Make(
      CUDNN_BACKEND_TENSOR_DESCRIPTOR,
      {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type},
       Integers(CUDNN_ATTR_TENSOR_DIMENSIONS, tensor.dim),
       Integers(CUDNN_ATTR_TENSOR_STRIDES, tensor.stride),
       {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &uid},
       {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment}});
}

cudnnBackendDescriptor_t MakeWindow(const Node& node, DescriptorMaker& maker) {
  const cudnnDataType_t compute = maker.TypeOf(node.op->compute);
  const ConvWindow window = WindowOf(node);
  const int64_t axes = std::ssize(window.stride);
  const cudnnConvolutionMode_t mode =
      node.op->Get("flip", false) ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
  return maker.Make(
      CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &compute},
       {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode},
       {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, &axes},
       Integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, window.padding),
       Integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, window.post_padding),
       Integers(CUDNN_ATTR_CONVOLUTION_DILATIONS, window.dilation),
       Integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, window.stride)});
}

// The backend's attribute names for one direction of a convolution: forward,
// data gradient or weight gradient.
struct Direction {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, window, alpha, beta;
};

const std::map<std::string, Direction>& Directions() {
  static const auto* const kDirections = new std::map<std::string, Direction>{
      {"conv_fprop",
       {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA}},
      {"conv_dgrad",
       {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA}},
      {"conv_wgrad",
       {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}}};
  return *kDirections;
}

cudnnBackendDescriptor_t MakeOperation(const Topology& topology,
                                       DescriptorMaker& maker) {
  const Node& node = topology.nodes().front();
  const Direction& names = Directions().at(node.op->name);
  const ConvParts parts = PartsOf(node);
  const auto make = [&](const Tensor& tensor) {
    return MakeTensor(tensor, topology.IndexOf(tensor), maker);
  };
  cudnnBackendDescriptor_t x = make(parts.x);
  cudnnBackendDescriptor_t w = make(parts.w);
  cudnnBackendDescriptor_t y = make(parts.y);
  cudnnBackendDescriptor_t window = MakeWindow(node, maker);
  const float alpha = 1;
  const float beta = 0;
  return maker.Make(names.type, {Part(names.x, x),
                                 Part(names.w, w),
                                 Part(names.y, y),
                                 Part(names.window, window),
                                 {names.alpha, CUDNN_TYPE_FLOAT, &alpha},
                                 {names.beta, CUDNN_TYPE_FLOAT, &beta}});
}

cudnnBackendDescriptor_t MakeConfig(cudnnBackendDescriptor_t graph,
                                    const EngineConfig& config,
                                    DescriptorMaker& maker) {
  cudnnBackendDescriptor_t engine = maker.Make(
      CUDNN_BACKEND_ENGINE_DESCRIPTOR,
      {Part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph),
       {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, &config.engine}});
  std::vector<cudnnBackendDescriptor_t> choices;
  for (const auto& [number, value] : config.knobs) {
    const auto knob = static_cast<cudnnBackendKnobType_t>(number);
    choices.push_back(maker.Make(
        CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
        {{CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, &knob},
         {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, &value}}));
  }
  return maker.Make(
      CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
      {Part(CUDNN_ATTR_ENGINECFG_ENGINE, engine),
       {CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR,
        choices.data(), choices.size()}});
}

}  // namespace

absl::StatusOr<ConvolutionPlan> ConvolutionPlan::Build(
    const Graph& graph, const EngineConfig& config, cudnnHandle_t handle) {
  if (graph.ops.size() != 1 || !Directions().contains(graph.ops.front().name))
    return absl::Status(kDeclined,
                        "the frontend cannot create it, and the graph is no "
                        "single convolution");
  DescriptorMaker maker;
  cudnnBackendDescriptor_t operation = MakeOperation(Topology(graph), maker);
  cudnnBackendDescriptor_t operations = maker.Make(
      CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
      {Part(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation),
       {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &handle}});
  cudnnBackendDescriptor_t engine_config =
      MakeConfig(operations, config, maker);
  cudnnBackendDescriptor_t plan = maker.Make(
      CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
      {Part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine_config)});
  TS_RETURN_IF_ERROR(maker.status);
  ConvolutionPlan built{std::move(maker.made)};
  int64_t count = 0;
  TS_RETURN_IF_ERROR(CheckBackend(cudnnBackendGetAttribute(
      plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
      &count, &built.workspace_bytes)));
  return built;
}

absl::Status ConvolutionPlan::Launch(cudnnHandle_t handle,
                                     const Bindings& bindings) const {
  Dims uids(bindings.tensors.size());
  std::iota(uids.begin(), uids.end(), 0);
  DescriptorMaker maker;
  cudnnBackendDescriptor_t pack =
      maker.Make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                 {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                   bindings.tensors.data(), bindings.tensors.size()},
                  Integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids),
                  {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                   &bindings.workspace}});
  TS_RETURN_IF_ERROR(maker.status);
  return CheckBackend(
      cudnnBackendExecute(handle, descriptors.back().get(), pack));
}

}  // namespace tensorsift::cudnn
