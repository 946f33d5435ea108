# What the libFuzzer targets share with the supervisor.
tensorsift_library(tensorsift_case_report SANITIZED JOINED
  SOURCES case_report.cc known_issue_files.cc
  DEPS tensorsift_judge tensorsift_system)

tensorsift_library(tensorsift_store JOINED
  SOURCES catalog.cc finding_files.cc impossible.cc known_issue_writer.cc mark.cc merge.cc outlook.cc store.cc tally.cc
  DEPS tensorsift_case_report tensorsift_triage)
