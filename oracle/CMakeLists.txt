tensorsift_library(tensorsift_oracle TRACED
  SOURCES attention.cc bound.cc compare.cc conv.cc family.cc image.cc
          indexing.cc inputs.cc matmul.cc mma.cc pointwise.cc reduction.cc
          reference.cc sums.cc unary.cc
  DEPS tensorsift_graph
  EXTERNAL Eigen3::Eigen)
