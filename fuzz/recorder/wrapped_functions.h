// Lists the functions that the recorder exports in place of the real ones.

#ifndef TENSORSIFT_FUZZ_RECORDER_WRAPPED_FUNCTIONS_H_
#define TENSORSIFT_FUZZ_RECORDER_WRAPPED_FUNCTIONS_H_

// Each wrapped function, with the function in hooks.cc that handles its calls.
// clang-format off
#define TS_WRAPPED_FUNCTIONS(X) \
  X(cudnnCreate, OnPreparation) \
  X(cudnnSetCallback, OnSetCallback) \
  X(cudnnBackendCreateDescriptor, OnCreate) \
  X(cudnnBackendDestroyDescriptor, OnDestroy) \
  X(cudnnBackendSetAttribute, OnSetAttribute) \
  X(cudnnBackendGetAttribute, OnGetAttribute) \
  X(cudnnBackendFinalize, OnFinalize) \
  X(cudnnBackendExecute, OnExecute) \
  X(cudnnBackendPopulateCudaGraph, OnPopulate) \
  X(cudnnBackendUpdateCudaGraph, OnUpdate) \
  X(cudnnBatchNormalizationForwardTraining, OnLegacyCall) \
  X(cudnnBatchNormalizationForwardTrainingEx, OnLegacyCall) \
  X(cudnnBatchNormalizationBackward, OnLegacyCall) \
  X(cudnnBatchNormalizationBackwardEx, OnLegacyCall) \
  X(cudnnBatchNormalizationForwardInference, OnLegacyCall) \
  X(cudnnRNNForward, OnLegacyCall) \
  X(cudnnRNNBackwardData_v8, OnLegacyCall) \
  X(cudnnRNNBackwardWeights_v8, OnLegacyCall) \
  X(cudnnCTCLoss, OnLegacyCall) \
  X(cudnnCTCLoss_v8, OnLegacyCall) \
  X(cudnnSpatialTfGridGeneratorForward, OnLegacyCall) \
  X(cudnnSpatialTfGridGeneratorBackward, OnLegacyCall) \
  X(cudnnSpatialTfSamplerForward, OnLegacyCall) \
  X(cudnnSpatialTfSamplerBackward, OnLegacyCall) \
  X(cudnnConvolutionForward, OnLegacyCall) \
  X(cudnnConvolutionBackwardData, OnLegacyCall) \
  X(cudnnConvolutionBackwardFilter, OnLegacyCall) \
  X(cudnnPoolingForward, OnLegacyCall) \
  X(cudnnPoolingBackward, OnLegacyCall) \
  X(cudnnActivationForward, OnLegacyCall) \
  X(cudnnActivationBackward, OnLegacyCall) \
  X(cudnnSoftmaxForward, OnLegacyCall) \
  X(cudnnSoftmaxBackward, OnLegacyCall) \
  X(cudnnTransformTensor, OnLegacyCall) \
  X(cudnnAddTensor, OnLegacyCall) \
  X(cudnnOpTensor, OnLegacyCall) \
  X(cudnnReduceTensor, OnLegacyCall) \
  X(cudnnFindConvolutionForwardAlgorithm, OnPreparation) \
  X(cudnnFindConvolutionForwardAlgorithmEx, OnPreparation) \
  X(cudnnFindConvolutionBackwardDataAlgorithm, OnPreparation) \
  X(cudnnFindConvolutionBackwardDataAlgorithmEx, OnPreparation) \
  X(cudnnFindConvolutionBackwardFilterAlgorithm, OnPreparation) \
  X(cudnnFindConvolutionBackwardFilterAlgorithmEx, OnPreparation) \
  X(cudnnSetActivationDescriptorSwishBeta, OnSetting) \
  X(cudnnGetCTCLossWorkspaceSize, OnSetting) \
  X(cudnnGetCTCLossWorkspaceSize_v8, OnSetting) \
  X(cuModuleGetFunction, OnKernelLookup) \
  X(cuLibraryGetKernel, OnKernelLookup) \
  X(cuGetProcAddress_v2, OnGetProcAddress)
// clang-format on

// The other functions of cuDNN 9.29 that compute. No case makes these calls, so
// they are only counted. Older headers need not declare them.
// clang-format off
#define TS_COUNTED_FUNCTIONS(X) \
  X(cudnnB2BCausalConv1dBackward) X(cudnnB2BCausalConv1dForward) X(cudnnCausalConv1dBackward) \
  X(cudnnCausalConv1dForward) X(cudnnCausalConv1dNwhBackward) X(cudnnCausalConv1dNwhForward) \
  X(cudnnConvolutionBackwardBias) X(cudnnConvolutionBiasActivationForward) \
  X(cudnnDivisiveNormalizationBackward) X(cudnnDivisiveNormalizationForward) \
  X(cudnnDropoutBackward) X(cudnnDropoutForward) X(cudnnFFTCausalConv1dBackward) \
  X(cudnnFFTCausalConv1dForward) X(cudnnFusedOpsExecute) X(cudnnGnnAggHgBasisPostBackward) \
  X(cudnnGnnAggHgBasisPostForward) X(cudnnGnnAggSimpleBackward) X(cudnnGnnAggSimpleForward) \
  X(cudnnGnnMhaGatBackward) X(cudnnGnnMhaGatForward) X(cudnnGnnMhaGatV2Backward) \
  X(cudnnGnnMhaGatV2Forward) X(cudnnGnnMhaSimpleBackward) X(cudnnGnnMhaSimpleForward) \
  X(cudnnIm2Col) X(cudnnLRNCrossChannelBackward) X(cudnnLRNCrossChannelForward) \
  X(cudnnLongFFTCausalConv1dBackward) X(cudnnLongFFTCausalConv1dForward) \
  X(cudnnMultiHeadAttnBackwardData) X(cudnnMultiHeadAttnBackwardWeights) \
  X(cudnnMultiHeadAttnForward) X(cudnnNormalizationBackward) \
  X(cudnnNormalizationForwardInference) X(cudnnNormalizationForwardTraining) \
  X(cudnnReorderFilterAndBias) X(cudnnScaleTensor) X(cudnnSetTensor) X(cudnnTransformFilter) \
  X(cudnnTransformTensorEx)
// clang-format on

#endif  // TENSORSIFT_FUZZ_RECORDER_WRAPPED_FUNCTIONS_H_
