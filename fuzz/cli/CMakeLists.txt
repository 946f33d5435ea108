tensorsift_program(tensorsift
  SOURCES advice.cc case_files.cc check.cc compile.cc doctor.cc export.cc fuzz.cc gate.cc
          gate_summary.cc generate.cc import.cc main.cc merge.cc options.cc oracle.cc reduce.cc
          replay.cc report.cc schema.cc summary.cc support.cc terminal.cc
  DEPS tensorsift_gate tensorsift_import CLI11::CLI11)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORSIFT_VERSION="${PROJECT_VERSION}")
