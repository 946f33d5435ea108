tensorsift_library(tensorsift_errata
  DEPS tensorsift_report)
