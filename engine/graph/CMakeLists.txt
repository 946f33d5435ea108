tensorsift_library(tensorsift_graph TRACED
  SOURCES attention.cc attention_options.cc block_scale.cc case_reader.cc case_text.cc case_writer.cc
          conv.cc data_type.cc json_reader.cc layout.cc layout_traits.cc lowered.cc matmul.cc
          mma.cc mma_instruction.cc
          moe.cc movement.cc norm.cc op_rules.cc op_spec.cc op_traits.cc pointwise.cc
          ragged.cc reduction.cc resample.cc topology.cc traits.cc type_names.cc validator.cc
  EXTERNAL nlohmann_json::nlohmann_json)
