tensorsift_program(tensorsift
  SOURCES account.cc advice.cc bisect.cc capture.cc case_files.cc check.cc checked_library.cc command_line.cc compile.cc doctor.cc errata.cc export.cc
          format.cc frontend_choice.cc fuzz.cc gate.cc gate_summary.cc generate.cc import.cc import_logs.cc main.cc mark.cc merge.cc options.cc oracle.cc
          reduce.cc replay.cc replay_issues.cc replay_timing.cc report.cc schema.cc summary.cc support.cc terminal.cc
  DEPS tensorsift_campaign tensorsift_import tensorsift_releases CLI11::CLI11)
tensorsift_join(tensorsift)
add_dependencies(tensorsift tensorsift_log_per_process)
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORSIFT_VERSION="${PROJECT_VERSION}")
