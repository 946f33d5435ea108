tensorsift_library(tensorsift_campaign JOINED SMALL
  DEPS tensorsift_report)
