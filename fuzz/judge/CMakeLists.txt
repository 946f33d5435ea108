tensorsift_library(tensorsift_judge SANITIZED JOINED
  DEPS tensorsift_oracle tensorsift_rules)
