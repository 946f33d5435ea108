// cudnn-frontend. Its header is slow to compile, so the build precompiles this.

#ifndef TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_
#define TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_

// Only so does the frontend ask the loaded cuDNN for its version. Otherwise it
// sets attributes of the headers' release on every older one. Its Python module
// is built the same way.
#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING

// Keeps an older frontend to the attributes of an older release.
#ifdef TENSORSIFT_HEADERS_VERSION
#include <cudnn.h>
#undef CUDNN_VERSION
#define CUDNN_VERSION TENSORSIFT_HEADERS_VERSION
#endif

// The frontend's own copy of this library must not be the first one seen.
// clang-format off
#include <nlohmann/json.hpp>
#include <dlfcn.h>
#include "engine/cudnn/cuda_runtime.h"
#define dlopen tensorsift::OpenForFrontend
#define dlsym tensorsift::FindForFrontend
#include <cudnn_frontend.h>
#undef dlopen
#undef dlsym
// clang-format on

namespace tensorsift {
namespace fe = ::cudnn_frontend;  // NOLINT(misc-unused-alias-decls)
}  // namespace tensorsift

#endif  // TENSORSIFT_ENGINE_CUDNN_FRONTEND_H_
