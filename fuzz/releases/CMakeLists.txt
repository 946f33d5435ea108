tensorsift_library(tensorsift_releases JOINED SMALL
  DEPS tensorsift_judge tensorsift_protocol)
file(STRINGS ${CUDA_INCLUDE_DIR}/cuda_runtime_api.h cudart_version REGEX "#define CUDART_VERSION")
string(REGEX MATCH "[0-9]+" cudart_version "${cudart_version}")
math(EXPR cuda_major "${cudart_version} / 1000")
target_compile_definitions(tensorsift_releases PRIVATE TENSORSIFT_CUDA_MAJOR=${cuda_major})
