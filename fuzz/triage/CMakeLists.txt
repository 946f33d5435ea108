tensorsift_library(tensorsift_triage JOINED SMALL
  DEPS tensorsift_reduce tensorsift_reproducer)
