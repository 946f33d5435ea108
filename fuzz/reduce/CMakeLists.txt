tensorsift_library(tensorsift_reduce JOINED SMALL
  DEPS tensorsift_generate tensorsift_judge tensorsift_protocol
  EXTERNAL deps::re2)
