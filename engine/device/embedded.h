// Files that the build turns into strings.

#ifndef TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_
#define TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_

namespace tensorsift {
// kernels.cu, compiled.
const char* KernelsPtx();

// h200.json: the device that cuDNN plans for when there is no GPU. The other
// profiles replace some of its figures.
const char* H200Profile();

}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_DEVICE_EMBEDDED_H_
