tensorsift_library(tensorsift_case_report SANITIZED
  SOURCES case_report.cc
  DEPS tensorsift_judge tensorsift_system)

tensorsift_library(tensorsift_campaign
  SOURCES campaign.cc job.cc store.cc tally.cc
  DEPS tensorsift_case_report tensorsift_generate tensorsift_triage)
