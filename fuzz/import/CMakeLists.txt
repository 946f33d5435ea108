tensorsift_library(tensorsift_import JOINED
  SOURCES attention_outline.cc backend_graph.cc backend_trace.cc completion.cc executions.cc
          frontend_graph.cc logged_op.cc frontend_trace.cc log_file.cc log_line.cc
          log_reader.cc plan_name.cc
  DEPS tensorsift_graph tensorsift_system
  EXTERNAL deps::archive deps::re2)

# It must not bring a C++ runtime into the user's program.
add_library(tensorsift_log_per_process MODULE log_per_process.cc)
target_compile_options(tensorsift_log_per_process PRIVATE -Wall -Werror -fno-exceptions)
target_link_options(tensorsift_log_per_process PRIVATE -nostdlib++ -Wl,--as-needed)
set_target_properties(tensorsift_log_per_process PROPERTIES
  OUTPUT_NAME log_per_process LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorsift)
install(TARGETS tensorsift_log_per_process DESTINATION lib/tensorsift)
