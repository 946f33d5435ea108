tensorsift_library(tensorsift_system SANITIZED JOINED
  DEPS tensorsift_graph)
