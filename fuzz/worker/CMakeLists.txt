tensorsift_library(tensorsift_protocol SANITIZED JOINED
  SOURCES client.cc command.cc connection.cc crash_site.cc frontends.cc gpus.cc library_folder.cc outcome_json.cc pool.cc protocol.cc server.cc
  DEPS tensorsift_rules tensorsift_system
  EXTERNAL ${CMAKE_DL_LIBS})

tensorsift_library(tensorsift_compilers JOINED
  SOURCES kernel_store.cc tool_compiler.cc
  DEPS tensorsift_protocol tensorsift_mlir)
tensorsift_program(tensorsift_ptx_worker
  SOURCES ptx_main.cc
  DEPS tensorsift_compilers)
if(TARGET deps::mlir)
  # MLIR's libraries are too large for the bundle, which leaves this component out.
  tensorsift_program(tensorsift_mlir_worker COMPONENT mlir
    SOURCES mlir_main.cc
    DEPS tensorsift_compilers tensorsift_mlir_linked)
else()
  file(REMOVE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensorsift_mlir_worker)
endif()
