tensorsift_library(tensorsift_triage
  SOURCES finding.cc
  DEPS tensorsift_judge tensorsift_protocol)
