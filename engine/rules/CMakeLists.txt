tensorsift_texts(tensorsift_known_issues tensorsift KnownIssuesText:${PROJECT_SOURCE_DIR}/corpus/known_issues.json)
tensorsift_library(tensorsift_rules SANITIZED JOINED
  DEPS tensorsift_graph
  EXTERNAL tensorsift_known_issues)
