tensorsift_library(tensorsift_system SANITIZED
  SOURCES allowance.cc channel.cc files.cc process.cc stored_json.cc
  EXTERNAL nlohmann_json::nlohmann_json)
