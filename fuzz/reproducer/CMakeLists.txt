tensorsift_embed(CppRuntime ${CMAKE_CURRENT_SOURCE_DIR}/runtime.cc.in cpp_runtime.cc)
tensorsift_embed(PythonRuntime ${CMAKE_CURRENT_SOURCE_DIR}/runtime.py.in python_runtime.cc)
add_library(tensorsift_runtimes STATIC cpp_runtime.cc python_runtime.cc)
set_target_properties(tensorsift_runtimes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

tensorsift_library(tensorsift_reproducer
  SOURCES cpp.cc cpp_usage.cc dialect.cc mlir.cc python.cc reproducer.cc
  DEPS tensorsift_oracle tensorsift_mlir_source
  EXTERNAL tensorsift_runtimes)
