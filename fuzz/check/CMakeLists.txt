tensorsift_library(tensorsift_check JOINED
  DEPS tensorsift_setup)
