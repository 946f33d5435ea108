tensorsift_library(tensorsift_generate SANITIZED JOINED
  DEPS tensorsift_graph)
