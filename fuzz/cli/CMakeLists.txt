file(GLOB sources CONFIGURE_DEPENDS *.cc)
tensorsift_program(tensorsift
  SOURCES ${sources}
  DEPS tensorsift_campaign tensorsift_check tensorsift_errata tensorsift_import tensorsift_merge tensorsift_replay CLI11::CLI11
       tensorsift_small_code)
tensorsift_join(tensorsift)
add_dependencies(tensorsift tensorsift_recorder)
target_compile_definitions(tensorsift PRIVATE TENSORSIFT_VERSION="${PROJECT_VERSION}")
# No finding is named after a function of this program, so equal functions can share their code.
target_link_options(tensorsift PRIVATE -Wl,--icf=safe)
