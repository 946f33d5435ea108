# capture.json and the names of graphs are a library of their own, which the reports use too.
tensorsift_library(tensorsift_capture_record
  SOURCES capture_record.cc case_name.cc
  DEPS tensorsift_system)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(capture_record|case_name)[.]cc$")
tensorsift_library(tensorsift_import JOINED
  SOURCES ${sources}
  DEPS tensorsift_capture_record tensorsift_judge
  EXTERNAL deps::archive deps::re2)
