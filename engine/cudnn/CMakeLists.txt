tensorsift_library(tensorsift_cudnn_support SANITIZED
  SOURCES libraries.cc refusal.cc transform.cc
  DEPS tensorsift_graph
  EXTERNAL deps::cudnn tensorsift_embedded)

# Every user of cudnn_frontend.h, compiled as one file.
tensorsift_library(tensorsift_frontend TRACED
  SOURCES attention.cc block_scale.cc conv.cc executable.cc life_cycle.cc lowering.cc matmul.cc
          mma.cc moe.cc movement.cc norm.cc planned_graph.cc pointwise.cc reduction.cc resample.cc
  DEPS tensorsift_cudnn_support)
set_target_properties(tensorsift_frontend tensorsift_frontend_sanitized PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A crash is named after its function, which inlining would hide.
target_compile_options(tensorsift_frontend PRIVATE -O1 -fno-inline)
target_compile_options(tensorsift_frontend_sanitized PRIVATE -fno-inline)

tensorsift_library(tensorsift_cudnn SANITIZED
  SOURCES cudnn_engine.cc
  DEPS tensorsift_frontend tensorsift_device)
