tensorsift_library(tensorsift_protocol SANITIZED JOINED
  SOURCES client.cc crash_site.cc frontends.cc gpus.cc library_folder.cc pool.cc protocol.cc server.cc
  DEPS tensorsift_graph tensorsift_system
  EXTERNAL ${CMAKE_DL_LIBS})

tensorsift_program(tensorsift_worker
  SOURCES cudnn_parts.cc first_handler.cc main.cc self_test.cc
  DEPS tensorsift_checker tensorsift_cudnn)
foreach(name ${other_frontends})
  set(target tensorsift_worker-${name})
  set(parts SOURCES cudnn_parts.cc first_handler.cc main.cc self_test.cc DEPS tensorsift_checker tensorsift_frontend-${name})
  # Older libraries get this one, unless the build is for a frontend of the user's.
  if(name STREQUAL "1.23.0" AND TENSORSIFT_FRONTEND_DIR STREQUAL "${wheels}/frontend")
    tensorsift_program(${target} GROUP older_frontend ${parts})
  else()
    tensorsift_program(${target} ON_REQUEST ${parts})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()

tensorsift_library(tensorsift_compilers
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
