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
  return status == CUDNN_STATUS_SUCCESS
             ? absl::OkStatus()
             : Refusal("the backend's API", cudnnGetErrorString(status));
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

// Creates and finalizes a backend descriptor, and appends it to `owner`, which
// keeps it alive.
absl::StatusOr<cudnnBackendDescriptor_t> MakeDescriptor(
    cudnnBackendDescriptorType_t type, const std::vector<Setting>& settings,
    std::vector<BackendDescriptor>& owner) {
  cudnnBackendDescriptor_t made = nullptr;
  TS_RETURN_IF_ERROR(CheckBackend(cudnnBackendCreateDescriptor(type, &made)));
  owner.emplace_back(made, cudnnBackendDestroyDescriptor);
  for (const auto& [name, value_type, values, count] : settings)
    TS_RETURN_IF_ERROR(CheckBackend(cudnnBackendSetAttribute(
        made, name, value_type, static_cast<int64_t>(count), values)));
  TS_RETURN_IF_ERROR(CheckBackend(cudnnBackendFinalize(made)));
  return made;
}

absl::StatusOr<cudnnDataType_t> BackendTypeOf(DataType type) {
  const std::map<DataType, cudnnDataType_t> types = {
      {DataType::kF16, CUDNN_DATA_HALF},
      {DataType::kBf16, CUDNN_DATA_BFLOAT16},
      {DataType::kF32, CUDNN_DATA_FLOAT}};
  if (types.contains(type)) return types.at(type);
  return absl::Status(kDeclined,
                      "its knobs can be set for f16, bf16 and f32 only");
}

// A tensor's uid is its index in the graph.
absl::StatusOr<cudnnBackendDescriptor_t> MakeTensor(
    const Tensor& tensor, int64_t uid, std::vector<BackendDescriptor>& owner) {
  TS_ASSIGN_OR_RETURN(const cudnnDataType_t type, BackendTypeOf(tensor.type));
  const int64_t alignment = tensor.alignment;
  return MakeDescriptor(
      CUDNN_BACKEND_TENSOR_DESCRIPTOR,
      {{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type},
       Integers(CUDNN_ATTR_TENSOR_DIMENSIONS, tensor.dim),
       Integers(CUDNN_ATTR_TENSOR_STRIDES, tensor.stride),
       {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, &uid},
       {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, &alignment}},
      owner);
}

absl::StatusOr<cudnnBackendDescriptor_t> MakeWindow(
    const Node& node, std::vector<BackendDescriptor>& owner) {
  TS_ASSIGN_OR_RETURN(const cudnnDataType_t compute,
                      BackendTypeOf(node.op->compute));
  const ConvWindow window = WindowOf(node);
  const int64_t axes = std::ssize(window.stride);
  const cudnnConvolutionMode_t mode =
      node.op->Get("flip", false) ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION;
  return MakeDescriptor(
      CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
      {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &compute},
       {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode},
       {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, &axes},
       Integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, window.padding),
       Integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, window.post_padding),
       Integers(CUDNN_ATTR_CONVOLUTION_DILATIONS, window.dilation),
       Integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, window.stride)},
      owner);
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

absl::StatusOr<cudnnBackendDescriptor_t> MakeOperation(
    const Topology& topology, std::vector<BackendDescriptor>& owner) {
  const Node& node = topology.nodes().front();
  const Direction& names = Directions().at(node.op->name);
  const ConvParts parts = PartsOf(node);
  const auto make = [&](const Tensor& tensor) {
    return MakeTensor(tensor, topology.IndexOf(tensor), owner);
  };
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t x, make(parts.x));
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t w, make(parts.w));
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t y, make(parts.y));
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t window, MakeWindow(node, owner));
  const float alpha = 1;
  const float beta = 0;
  return MakeDescriptor(names.type,
                        {Part(names.x, x),
                         Part(names.w, w),
                         Part(names.y, y),
                         Part(names.window, window),
                         {names.alpha, CUDNN_TYPE_FLOAT, &alpha},
                         {names.beta, CUDNN_TYPE_FLOAT, &beta}},
                        owner);
}

absl::StatusOr<cudnnBackendDescriptor_t> MakeConfig(
    cudnnBackendDescriptor_t graph, const EngineConfig& config,
    std::vector<BackendDescriptor>& owner) {
  TS_ASSIGN_OR_RETURN(
      cudnnBackendDescriptor_t engine,
      MakeDescriptor(
          CUDNN_BACKEND_ENGINE_DESCRIPTOR,
          {Part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph),
           {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, &config.engine}},
          owner));
  std::vector<cudnnBackendDescriptor_t> choices;
  for (const auto& [number, value] : config.knobs) {
    const auto knob = static_cast<cudnnBackendKnobType_t>(number);
    TS_ASSIGN_OR_RETURN(
        choices.emplace_back(),
        MakeDescriptor(
            CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR,
            {{CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, &knob},
             {CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, CUDNN_TYPE_INT64, &value}},
            owner));
  }
  return MakeDescriptor(
      CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
      {Part(CUDNN_ATTR_ENGINECFG_ENGINE, engine),
       {CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR,
        choices.data(), choices.size()}},
      owner);
}

}  // namespace

absl::StatusOr<ConvolutionPlan> ConvolutionPlan::Build(
    const Graph& graph, const EngineConfig& config, cudnnHandle_t handle) {
  if (graph.ops.size() != 1 || !Directions().contains(graph.ops.front().name))
    return absl::Status(kDeclined,
                        "the frontend cannot create it, and the graph is no "
                        "single convolution");
  ConvolutionPlan built;
  std::vector<BackendDescriptor>& owner = built.descriptors;
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t operation,
                      MakeOperation(Topology(graph), owner));
  TS_ASSIGN_OR_RETURN(
      cudnnBackendDescriptor_t operations,
      MakeDescriptor(
          CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
          {Part(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation),
           {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, &handle}},
          owner));
  TS_ASSIGN_OR_RETURN(cudnnBackendDescriptor_t engine_config,
                      MakeConfig(operations, config, owner));
  TS_ASSIGN_OR_RETURN(
      cudnnBackendDescriptor_t plan,
      MakeDescriptor(
          CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
          {Part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine_config)},
          owner));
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
  std::vector<BackendDescriptor> owner;
  TS_ASSIGN_OR_RETURN(
      cudnnBackendDescriptor_t pack,
      MakeDescriptor(
          CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
          {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
            bindings.tensors.data(), bindings.tensors.size()},
           Integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids),
           {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
            &bindings.workspace}},
          owner));
  return CheckBackend(
      cudnnBackendExecute(handle, descriptors.back().get(), pack));
}

}  // namespace tensorsift::cudnn
