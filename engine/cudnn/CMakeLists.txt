tensorsift_library(tensorsift_cudnn_support SANITIZED
  SOURCES libraries.cc refusal.cc
  DEPS tensorsift_graph
  EXTERNAL deps::cudnn)

# Every user of cudnn_frontend.h, compiled as one file.
tensorsift_library(tensorsift_cudnn TRACED
  SOURCES attention.cc conv.cc cudnn_engine.cc lowering.cc matmul.cc mma.cc
          planned_graph.cc pointwise.cc reduction.cc
  DEPS tensorsift_cudnn_support tensorsift_device)
set_target_properties(tensorsift_cudnn tensorsift_cudnn_sanitized PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A crash is named after its function, which inlining would hide.
target_compile_options(tensorsift_cudnn PRIVATE -O1 -fno-inline)
target_compile_options(tensorsift_cudnn_sanitized PRIVATE -fno-inline)
