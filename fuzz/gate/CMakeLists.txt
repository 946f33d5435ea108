tensorsift_library(tensorsift_gate
  SOURCES comparison.cc junit.cc results.cc runner.cc shards.cc
  DEPS tensorsift_campaign)
