// Holds the tables of cuDNN's legacy functions, constants and descriptors, and
// defines the helpers that a legacy plan may call.

#include "engine/cudnn/legacy_functions.h"

#include <functional>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>

#include <absl/strings/str_cat.h>

#include "engine/cudnn/cuda_runtime.h"
#include "engine/cudnn/refusal.h"
#include "engine/graph/status_macros.h"

namespace tensorsift::cudnn {

namespace {

// clang-format off
#define TS_LEGACY_FUNCTIONS(X) \
  X(cudnnSetTensorNdDescriptor) X(cudnnSetFilterNdDescriptor) X(cudnnTransformTensor) \
  X(cudnnAddTensor) X(cudnnSetOpTensorDescriptor) X(cudnnOpTensor) \
  X(cudnnSetReduceTensorDescriptor) X(cudnnGetReductionWorkspaceSize) X(cudnnReduceTensor) \
  X(cudnnSetActivationDescriptor) X(cudnnSetActivationDescriptorSwishBeta) \
  X(cudnnActivationForward) X(cudnnActivationBackward) X(cudnnSoftmaxForward) \
  X(cudnnSoftmaxBackward) X(cudnnSetPoolingNdDescriptor) X(cudnnPoolingForward) \
  X(cudnnPoolingBackward) X(cudnnSetConvolutionNdDescriptor) X(cudnnSetConvolutionGroupCount) \
  X(cudnnSetConvolutionMathType) X(cudnnGetConvolutionForwardWorkspaceSize) \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize) \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize) X(cudnnConvolutionForward) \
  X(cudnnConvolutionBackwardData) X(cudnnConvolutionBackwardFilter) \
  X(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize) \
  X(cudnnGetBatchNormalizationBackwardExWorkspaceSize) \
  X(cudnnGetBatchNormalizationTrainingExReserveSpaceSize) \
  X(cudnnBatchNormalizationForwardTraining) X(cudnnBatchNormalizationForwardTrainingEx) \
  X(cudnnBatchNormalizationForwardInference) X(cudnnBatchNormalizationBackward) \
  X(cudnnBatchNormalizationBackwardEx) X(cudnnSetRNNDescriptor_v8) X(cudnnSetRNNDataDescriptor) \
  X(cudnnBuildRNNDynamic) X(cudnnGetRNNWeightSpaceSize) X(cudnnGetRNNTempSpaceSizes) \
  X(cudnnRNNForward) X(cudnnRNNBackwardData_v8) X(cudnnRNNBackwardWeights_v8) \
  X(cudnnSetCTCLossDescriptor_v9) X(cudnnGetCTCLossWorkspaceSize) \
  X(cudnnGetCTCLossWorkspaceSize_v8) X(cudnnCTCLoss) X(cudnnCTCLoss_v8) \
  X(cudnnSetSpatialTransformerNdDescriptor) X(cudnnSpatialTfGridGeneratorForward) \
  X(cudnnSpatialTfGridGeneratorBackward) X(cudnnSpatialTfSamplerForward) \
  X(cudnnSpatialTfSamplerBackward)
#define TS_LEGACY_CONSTANTS(X) \
  X(CUDNN_DATA_HALF) X(CUDNN_DATA_BFLOAT16) X(CUDNN_DATA_FLOAT) X(CUDNN_DATA_DOUBLE) \
  X(CUDNN_DATA_FP8_E4M3) X(CUDNN_DATA_FP8_E5M2) X(CUDNN_DATA_INT8) X(CUDNN_DATA_UINT8) \
  X(CUDNN_DATA_INT32) X(CUDNN_DATA_INT64) X(CUDNN_DATA_BOOLEAN) X(CUDNN_TENSOR_NCHW) \
  X(CUDNN_TENSOR_NHWC) X(CUDNN_PROPAGATE_NAN) X(CUDNN_DEFAULT_MATH) X(CUDNN_TENSOR_OP_MATH) \
  X(CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION) X(CUDNN_FMA_MATH) X(CUDNN_OP_TENSOR_ADD) \
  X(CUDNN_OP_TENSOR_MUL) X(CUDNN_OP_TENSOR_MIN) X(CUDNN_OP_TENSOR_MAX) X(CUDNN_OP_TENSOR_SQRT) \
  X(CUDNN_REDUCE_TENSOR_ADD) X(CUDNN_REDUCE_TENSOR_MUL) X(CUDNN_REDUCE_TENSOR_MIN) \
  X(CUDNN_REDUCE_TENSOR_MAX) X(CUDNN_REDUCE_TENSOR_AMAX) X(CUDNN_REDUCE_TENSOR_AVG) \
  X(CUDNN_REDUCE_TENSOR_NORM1) X(CUDNN_REDUCE_TENSOR_NORM2) X(CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS) \
  X(CUDNN_REDUCE_TENSOR_NO_INDICES) X(CUDNN_32BIT_INDICES) X(CUDNN_ACTIVATION_RELU) \
  X(CUDNN_ACTIVATION_CLIPPED_RELU) X(CUDNN_ACTIVATION_SIGMOID) X(CUDNN_ACTIVATION_TANH) \
  X(CUDNN_ACTIVATION_ELU) X(CUDNN_ACTIVATION_SWISH) X(CUDNN_SOFTMAX_ACCURATE) \
  X(CUDNN_SOFTMAX_FAST) X(CUDNN_SOFTMAX_LOG) X(CUDNN_SOFTMAX_MODE_CHANNEL) \
  X(CUDNN_SOFTMAX_MODE_INSTANCE) X(CUDNN_POOLING_MAX) X(CUDNN_POOLING_MAX_DETERMINISTIC) \
  X(CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING) X(CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING) \
  X(CUDNN_CONVOLUTION) X(CUDNN_CROSS_CORRELATION) \
  X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) \
  X(CUDNN_CONVOLUTION_FWD_ALGO_GEMM) X(CUDNN_CONVOLUTION_FWD_ALGO_DIRECT) \
  X(CUDNN_CONVOLUTION_FWD_ALGO_FFT) X(CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING) \
  X(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD) X(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED) \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0) X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_1) \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT) X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING) \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD) X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED) \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0) X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1) \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3) X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT) \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING) X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD) \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED) X(CUDNN_BATCHNORM_PER_ACTIVATION) \
  X(CUDNN_BATCHNORM_SPATIAL) X(CUDNN_BATCHNORM_SPATIAL_PERSISTENT) X(CUDNN_BATCHNORM_OPS_BN) \
  X(CUDNN_BATCHNORM_OPS_BN_ACTIVATION) X(CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) \
  X(CUDNN_RNN_ALGO_STANDARD) X(CUDNN_RNN_ALGO_PERSIST_STATIC) \
  X(CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H) X(CUDNN_RNN_ALGO_PERSIST_DYNAMIC) X(CUDNN_LSTM) \
  X(CUDNN_GRU) X(CUDNN_RNN_RELU) X(CUDNN_RNN_TANH) X(CUDNN_RNN_NO_BIAS) \
  X(CUDNN_RNN_SINGLE_INP_BIAS) X(CUDNN_RNN_SINGLE_REC_BIAS) X(CUDNN_RNN_DOUBLE_BIAS) \
  X(CUDNN_UNIDIRECTIONAL) X(CUDNN_BIDIRECTIONAL) X(CUDNN_LINEAR_INPUT) \
  X(CUDNN_RNN_PADDED_IO_ENABLED) X(CUDNN_RNN_PADDED_IO_DISABLED) X(CUDNN_FWD_MODE_INFERENCE) \
  X(CUDNN_FWD_MODE_TRAINING) X(CUDNN_WGRAD_MODE_ADD) X(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) \
  X(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED) X(CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) \
  X(CUDNN_LOSS_NORMALIZATION_SOFTMAX) X(CUDNN_CTC_SKIP_OOB_GRADIENTS) \
  X(CUDNN_CTC_LOSS_ALGO_DETERMINISTIC) X(CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC) \
  X(CUDNN_SAMPLER_BILINEAR)
#define TS_LEGACY_DESCRIPTORS(X) \
  X(Tensor) X(Filter) X(Convolution) X(Pooling) X(Activation) X(OpTensor) X(ReduceTensor) \
  X(Dropout) X(RNN) X(RNNData) X(CTCLoss) X(SpatialTransformer)
// clang-format on

// A function with its parameters' types erased. It returns nothing if the
// arguments do not suit those types.
using ErasedFunction =
    std::function<std::optional<cudnnStatus_t>(std::span<const LegacyValue>)>;

template <typename Parameter>
Parameter ConvertedTo(const LegacyValue& value) {
  if constexpr (std::is_pointer_v<Parameter>) {
    return static_cast<Parameter>(std::get<void*>(value));
  } else if constexpr (std::is_floating_point_v<Parameter>) {
    return static_cast<Parameter>(std::get<double>(value));
  } else {
    return static_cast<Parameter>(std::get<int64_t>(value));
  }
}

template <typename Parameter>
bool Suits(const LegacyValue& value) {
  return std::holds_alternative<void*>(value) == std::is_pointer_v<Parameter> &&
         std::holds_alternative<double>(value) ==
             std::is_floating_point_v<Parameter>;
}

template <typename... Parameters>
ErasedFunction Erased(cudnnStatus_t (*function)(Parameters...)) {
  return [function](std::span<const LegacyValue> values) {
    return [&]<size_t... kIndex>(
               std::index_sequence<kIndex...>) -> std::optional<cudnnStatus_t> {
      if (values.size() != sizeof...(Parameters) ||
          !(Suits<Parameters>(values[kIndex]) && ...))
        return std::nullopt;
      return function(ConvertedTo<Parameters>(values[kIndex])...);
    }(std::index_sequence_for<Parameters...>());
  };
}

cudnnStatus_t AsCudnnStatus(cudaError_t error) {
  return error == cudaSuccess ? CUDNN_STATUS_SUCCESS
                              : CUDNN_STATUS_EXECUTION_FAILED_CUDART;
}

cudaStream_t StreamOf(cudnnHandle_t handle) {
  cudaStream_t stream = nullptr;
  cudnnGetStream(handle, &stream);
  return stream;
}

cudnnStatus_t CountIntegers(size_t count, size_t* bytes) {
  *bytes = count * sizeof(int32_t);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t WriteIntegers(cudnnHandle_t handle, const int32_t* integers,
                            void* space, size_t bytes) {
  return AsCudnnStatus(Cudart().copy_async(
      space, integers, bytes, cudaMemcpyDefault, StreamOf(handle)));
}

cudnnStatus_t Clear(cudnnHandle_t handle, void* space, size_t bytes) {
  return AsCudnnStatus(Cudart().fill_async(space, 0, bytes, StreamOf(handle)));
}

// This takes one more parameter than a plan gives it, to which it adds the
// memory of the states.
cudnnStatus_t StartDropout(cudnnDropoutDescriptor_t descriptor,
                           cudnnHandle_t handle, float rate,
                           LegacyResources* resources) {
  size_t bytes = 0;
  void* states = nullptr;
  if (rate > 0) {
    if (const cudnnStatus_t status = cudnnDropoutGetStatesSize(handle, &bytes);
        status != CUDNN_STATUS_SUCCESS)
      return status;
    if (Cudart().allocate(&states, bytes) != cudaSuccess)
      return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    resources->emplace_back(states, Cudart().free);
  }
  const cudnnStatus_t status = cudnnSetDropoutDescriptor(
      descriptor, handle, rate, states, bytes, /*seed=*/1);
  // The plan may be launched on another stream than the one that seeds them.
  return status == CUDNN_STATUS_SUCCESS && rate > 0
             ? AsCudnnStatus(Cudart().synchronize())
             : status;
}

cudnnStatus_t CopyWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                          int32_t pseudo_layer, int32_t linear_layer,
                          bool is_bias, size_t space_bytes, void* space,
                          void* tensor, size_t bytes, bool into_space) {
  const auto matrix = CreateLegacyDescriptor("Tensor");
  const auto bias = CreateLegacyDescriptor("Tensor");
  if (!matrix.ok() || !bias.ok())
    return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
  void* matrix_address = nullptr;
  void* bias_address = nullptr;
  if (const cudnnStatus_t status = cudnnGetRNNWeightParams(
          handle, rnn, pseudo_layer, space_bytes, space, linear_layer,
          static_cast<cudnnTensorDescriptor_t>(matrix->get()), &matrix_address,
          static_cast<cudnnTensorDescriptor_t>(bias->get()), &bias_address);
      status != CUDNN_STATUS_SUCCESS)
    return status;
  void* place = is_bias ? bias_address : matrix_address;
  return AsCudnnStatus(Cudart().copy_async(
      into_space ? place : tensor, into_space ? tensor : place, bytes,
      cudaMemcpyDefault, StreamOf(handle)));
}

template <typename Descriptor>
absl::StatusOr<std::shared_ptr<void>> CreateWith(
    cudnnStatus_t (*create)(Descriptor*),
    cudnnStatus_t (*destroy)(Descriptor)) {
  Descriptor descriptor = nullptr;
  TS_RETURN_IF_ERROR(CheckCudnn("creating a descriptor", create(&descriptor)));
  return std::shared_ptr<void>(descriptor, destroy);
}

}  // namespace

absl::StatusOr<cudnnStatus_t> CallLegacyFunction(
    const std::string& name, std::span<const LegacyValue> arguments,
    LegacyResources& resources) {
#define TS_FUNCTION(function) {#function, Erased(function)},
  static const auto* const kFunctions =
      new std::map<std::string, ErasedFunction>{
          TS_FUNCTION(CountIntegers) TS_FUNCTION(WriteIntegers)
              TS_FUNCTION(Clear) TS_FUNCTION(StartDropout)
                  TS_FUNCTION(CopyWeights) TS_LEGACY_FUNCTIONS(TS_FUNCTION)};
#undef TS_FUNCTION
  std::vector<LegacyValue> values(arguments.begin(), arguments.end());
  if (name == "StartDropout") values.emplace_back(&resources);
  const auto found = kFunctions->find(name);
  const std::optional<cudnnStatus_t> status =
      found == kFunctions->end() ? std::nullopt : found->second(values);
  if (status) return *status;
  return absl::InternalError(
      absl::StrCat("there is no function ", name, " with these parameters"));
}

absl::StatusOr<int64_t> LegacyConstant(const std::string& name) {
#define TS_CONSTANT(constant) {#constant, constant},
  static const auto* const kConstants =
      new std::map<std::string, int64_t>{TS_LEGACY_CONSTANTS(TS_CONSTANT)};
#undef TS_CONSTANT
  const auto found = kConstants->find(name);
  if (found != kConstants->end()) return found->second;
  return absl::InternalError(absl::StrCat("there is no constant ", name));
}

absl::StatusOr<std::shared_ptr<void>> CreateLegacyDescriptor(
    const std::string& kind) {
#define TS_DESCRIPTOR(Kind)                          \
  if (kind == #Kind)                                 \
    return CreateWith(cudnnCreate##Kind##Descriptor, \
                      cudnnDestroy##Kind##Descriptor);
  TS_LEGACY_DESCRIPTORS(TS_DESCRIPTOR)
#undef TS_DESCRIPTOR
  return absl::InternalError(absl::StrCat("there is no descriptor ", kind));
}

}  // namespace tensorsift::cudnn
