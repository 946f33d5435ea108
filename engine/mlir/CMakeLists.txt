tensorsift_library(tensorsift_mlir_source SANITIZED
  SOURCES lanes.cc source.cc
  DEPS tensorsift_graph)

tensorsift_library(tensorsift_mlir
  SOURCES mlir_executor.cc
  DEPS tensorsift_mlir_source tensorsift_device)

if(TARGET deps::mlir)
  tensorsift_library(tensorsift_mlir_linked
    SOURCES linked_compiler.cc
    DEPS tensorsift_mlir
    EXTERNAL deps::mlir)
endif()
