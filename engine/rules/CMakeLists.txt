tensorsift_embed(KnownIssuesText ${PROJECT_SOURCE_DIR}/corpus/known_issues.json known_issues.cc)
add_library(tensorsift_known_issues STATIC known_issues.cc)
set_target_properties(tensorsift_known_issues PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

tensorsift_library(tensorsift_rules SANITIZED
  SOURCES guard.cc known_issue.cc known_issue_reader.cc
  DEPS tensorsift_graph
  EXTERNAL tensorsift_known_issues)
