tensorsift_program(tensorsift
  SOURCES case_files.cc check.cc compile.cc doctor.cc export.cc fuzz.cc gate.cc
          gate_summary.cc generate.cc main.cc merge.cc oracle.cc reduce.cc
          replay.cc report.cc summary.cc support.cc terminal.cc
  DEPS tensorsift_gate CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORSIFT_VERSION="${PROJECT_VERSION}")
