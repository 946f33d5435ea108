tensorsift_program(tensorsift
  SOURCES case_files.cc check.cc doctor.cc fuzz.cc generate.cc main.cc oracle.cc
          replay.cc summary.cc terminal.cc
  DEPS tensorsift_campaign CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORSIFT_VERSION="${PROJECT_VERSION}")
