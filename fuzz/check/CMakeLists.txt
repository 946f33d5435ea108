tensorsift_library(tensorsift_check JOINED SMALL
  DEPS tensorsift_setup)
