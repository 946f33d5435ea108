# What the libFuzzer targets share with the supervisor.
tensorsift_library(tensorsift_case_report SANITIZED
  SOURCES case_report.cc known_issue_files.cc
  DEPS tensorsift_judge tensorsift_system)

tensorsift_embed(PageStyle ${CMAKE_CURRENT_SOURCE_DIR}/page.css page_style.cc)
add_library(tensorsift_page_style STATIC page_style.cc)
set_target_properties(tensorsift_page_style PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

tensorsift_library(tensorsift_campaign
  SOURCES campaign.cc fleet.cc job.cc markup.cc merge.cc page.cc pair_table.cc pictures.cc
          sanitizer_sample.cc store.cc tally.cc triage_queue.cc
  DEPS tensorsift_case_report tensorsift_triage
  EXTERNAL tensorsift_page_style)
