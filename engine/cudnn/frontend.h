// Includes cudnn-frontend with the settings that this project needs. The
// frontend's header is slow to compile, so all files that include it are
// compiled as one unit.

#ifndef TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_
#define TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_

// With dynamic loading, the frontend asks the loaded cuDNN for its version.
// Without it, the frontend sets the attributes of the headers' release on every
// older cuDNN. NVIDIA's Python module is built with dynamic loading too.
#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING

// Makes an older frontend believe that cuDNN's headers are of its own time, so
// that it does not set attributes that older releases refuse.
#ifdef TENSORSIFT_HEADERS_VERSION
#include <cudnn.h>
#undef CUDNN_VERSION
#define CUDNN_VERSION TENSORSIFT_HEADERS_VERSION
#endif

// The project's nlohmann/json must be included before the frontend's bundled
// copy, so that the whole program uses one version of it.
// clang-format off
#include <nlohmann/json.hpp>
#include <dlfcn.h>
#include "engine/cudnn/cuda_runtime.h"
#define dlopen tensorsift::cudnn::OpenForFrontend
#define dlsym tensorsift::cudnn::FindForFrontend
#include <cudnn_frontend.h>
#undef dlopen
#undef dlsym
// clang-format on

namespace tensorsift::cudnn {
namespace fe = ::cudnn_frontend;  // NOLINT(misc-unused-alias-decls)
}  // namespace tensorsift::cudnn

#endif  // TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_
