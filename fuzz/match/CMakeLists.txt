tensorsift_library(tensorsift_match JOINED SMALL
  DEPS tensorsift_judge
  EXTERNAL deps::re2)
