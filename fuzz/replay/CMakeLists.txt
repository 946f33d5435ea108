tensorsift_library(tensorsift_replay JOINED SMALL
  DEPS tensorsift_gate tensorsift_triage)
