// Records the calls of cuDNN's functions. Most functions here take `call`,
// which runs the real function, and return its status. They may be called only
// if CallScope::IsRecording.

#ifndef TENSORSIFT_FUZZ_RECORDER_CUDNN_CALLS_H_
#define TENSORSIFT_FUZZ_RECORDER_CUDNN_CALLS_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include <cudnn.h>

namespace tensorsift::recorder {

using RealCall = std::function<cudnnStatus_t()>;
using Descriptor = cudnnBackendDescriptor_t;

cudnnStatus_t RecordCreate(const RealCall& call,
                           cudnnBackendDescriptorType_t type,
                           const Descriptor* descriptor);
cudnnStatus_t RecordDestroy(const RealCall& call, Descriptor descriptor);
// For cudnnBackendSetAttribute and cudnnBackendGetAttribute.
cudnnStatus_t RecordAttribute(const RealCall& call, Descriptor descriptor);
cudnnStatus_t RecordFinalize(const RealCall& call, Descriptor descriptor);
cudnnStatus_t RecordExecute(const RealCall& call, cudnnHandle_t handle,
                            Descriptor plan, Descriptor variant_pack);
// Remembers the uids or the addresses of a variant pack, if the attribute is
// one of those. cuDNN does not give them back.
void NoteVariantPack(Descriptor descriptor,
                     cudnnBackendAttributeName_t attribute, int64_t count,
                     const void* elements);
// These two call cudnnBackendPopulateCudaGraph and cudnnBackendUpdateCudaGraph
// themselves, on a child of `graph`. The recorder's nodes lie beside that
// child.
cudnnStatus_t RecordPopulate(cudnnHandle_t handle, Descriptor plan,
                             Descriptor variant_pack, cudaGraph_t graph);
cudnnStatus_t RecordUpdate(cudnnHandle_t handle, Descriptor plan,
                           Descriptor variant_pack, cudaGraph_t graph);
// For a legacy function that computes something.
cudnnStatus_t RecordLegacyCall(const RealCall& call, std::string_view function,
                               cudnnHandle_t handle);

}  // namespace tensorsift::recorder

#endif  // TENSORSIFT_FUZZ_RECORDER_CUDNN_CALLS_H_
