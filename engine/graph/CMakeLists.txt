# A graph's ops are looked up by name, so the families are in the same library.
file(GLOB sources CONFIGURE_DEPENDS *.cc ../ops/*.cc)
tensorsift_move_last(sources family.cc)
tensorsift_library(tensorsift_graph TRACED JOINED
  SOURCES ${sources}
  DEPS tensorsift_legacy
  EXTERNAL nlohmann_json::nlohmann_json)
# RapidJSON 1.1 adds to a null pointer to see that its empty stack is full.
set_source_files_properties(case_text.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
