tensorsift_library(tensorsift_graph TRACED
  SOURCES attention.cc case_reader.cc case_writer.cc conv.cc data_type.cc
          json_reader.cc layout.cc layout_traits.cc matmul.cc mma.cc
          op_rules.cc op_spec.cc
          pointwise.cc reduction.cc topology.cc traits.cc validator.cc
  EXTERNAL nlohmann_json::nlohmann_json)
