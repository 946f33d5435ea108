// Declares the files of this folder that the build embeds as strings.

#ifndef TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_
#define TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_

namespace tensorsift::device {
// These return kernels.cu and contention_kernels.cu, compiled to PTX.
const char* KernelsPtx();
const char* ContentionPtx();

// Returns h200.json, the properties of the device that cuDNN plans for when
// there is no GPU. The other device profiles replace some of its figures.
const char* H200Profile();

}  // namespace tensorsift::device

#endif  // TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_
