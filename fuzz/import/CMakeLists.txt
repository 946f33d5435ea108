tensorsift_library(tensorsift_import
  SOURCES backend_graph.cc completion.cc frontend_graph.cc frontend_ops.cc log_reader.cc
  DEPS tensorsift_graph)
