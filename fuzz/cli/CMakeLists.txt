file(GLOB sources CONFIGURE_DEPENDS *.cc)
tensorsift_program(tensorsift
  SOURCES ${sources}
  DEPS tensorsift_campaign tensorsift_check tensorsift_errata tensorsift_import tensorsift_merge tensorsift_replay CLI11::CLI11)
tensorsift_join(tensorsift)
add_dependencies(tensorsift tensorsift_recorder)
target_compile_definitions(tensorsift PRIVATE TENSORSIFT_VERSION="${PROJECT_VERSION}")
