tensorsift_library(tensorsift_reduce JOINED
  DEPS tensorsift_generate tensorsift_judge tensorsift_protocol
  EXTERNAL deps::re2)
