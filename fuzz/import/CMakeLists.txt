# capture.json is a library of its own, because the gate reads it and needs nothing else from this folder.
tensorsift_library(tensorsift_capture_record
  SOURCES capture_record.cc
  DEPS tensorsift_system)

tensorsift_library(tensorsift_import JOINED
  SOURCES backend_graph.cc backend_trace.cc case_folder.cc completion.cc executions.cc
          frontend_graph.cc frontend_trace.cc graph_outline.cc importer.cc legacy_builder.cc
          legacy_call.cc legacy_functions.cc legacy_ops.cc legacy_trace.cc log_file.cc log_line.cc
          log_reader.cc logged_op.cc plan_name.cc run_import.cc
  DEPS tensorsift_capture_record tensorsift_graph
  EXTERNAL deps::archive deps::re2)

# This library is preloaded into the user's program, so it must not bring a C++ runtime with it.
add_library(tensorsift_log_per_process MODULE log_per_process.cc)
target_compile_options(tensorsift_log_per_process PRIVATE -Wall -Werror -fno-exceptions)
target_link_options(tensorsift_log_per_process PRIVATE -nostdlib++ -Wl,--as-needed)
set_target_properties(tensorsift_log_per_process PROPERTIES
  OUTPUT_NAME log_per_process LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift)
install(TARGETS tensorsift_log_per_process DESTINATION lib/tensorsift)
