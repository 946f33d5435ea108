tensorsift_library(tensorsift_merge
  DEPS tensorsift_report)
