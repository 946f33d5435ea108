tensorsift_library(tensorsift_campaign JOINED
  DEPS tensorsift_report)
