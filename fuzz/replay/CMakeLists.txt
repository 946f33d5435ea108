tensorsift_library(tensorsift_replay JOINED
  DEPS tensorsift_gate tensorsift_triage)
