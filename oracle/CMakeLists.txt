file(GLOB sources CONFIGURE_DEPENDS *.cc)
tensorsift_move_last(sources family.cc)
tensorsift_library(tensorsift_oracle TRACED JOINED
  SOURCES ${sources}
  DEPS tensorsift_graph
  EXTERNAL Eigen3::Eigen)

add_subdirectory(device)
