tensorsift_library(tensorsift_generate SANITIZED
  SOURCES attention.cc breakers.cc conv.cc crossover.cc dtype.cc edits.cc
          fusion.cc generator.cc layouts.cc matmul.cc mma.cc mutators.cc
          pointwise.cc reduction.cc sketch.cc
  DEPS tensorsift_graph)
