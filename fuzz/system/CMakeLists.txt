tensorsift_library(tensorsift_system SANITIZED JOINED
  DEPS tensorsift_graph
  EXTERNAL deps::re2)
# RapidJSON 1.1 adds to a null pointer to see that its empty stack is full.
target_compile_options(tensorsift_system_sanitized PRIVATE -fno-sanitize=pointer-overflow)
