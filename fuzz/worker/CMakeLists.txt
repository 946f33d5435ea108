tensorsift_library(tensorsift_protocol SANITIZED
  SOURCES client.cc crash_site.cc pool.cc protocol.cc server.cc
  DEPS tensorsift_graph tensorsift_system
  EXTERNAL ${CMAKE_DL_LIBS})

tensorsift_program(tensorsift_worker
  SOURCES main.cc self_test.cc
  DEPS tensorsift_protocol tensorsift_cudnn)
