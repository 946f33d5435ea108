add_subdirectory(graph)
add_subdirectory(legacy)
add_subdirectory(rules)
add_subdirectory(device)
add_subdirectory(cudnn)
add_subdirectory(mlir)

tensorsift_library(tensorsift_engine
  SOURCES guarded_graph.cc
  DEPS tensorsift_frontend tensorsift_rules)
add_dependencies(programs tensorsift_engine)

# The CMake package. The archives are in the order that a linker needs.
set(archives tensorsift_engine tensorsift_frontend tensorsift_cudnn_support tensorsift_calls
             tensorsift_rules tensorsift_graph tensorsift_legacy tensorsift_embedded tensorsift_known_issues)
include(CMakePackageConfigHelpers)
configure_package_config_file(${PROJECT_SOURCE_DIR}/cmake/tensorsiftConfig.cmake.in
  tensorsiftConfig.cmake INSTALL_DESTINATION lib/cmake/tensorsift)
write_basic_package_version_file(tensorsiftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS ${archives} DESTINATION lib/tensorsift COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorsiftConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/tensorsiftConfigVersion.cmake
        DESTINATION lib/cmake/tensorsift COMPONENT library)
# Only the library's interface is installed: its one header, and those that declare a graph.
install(FILES guarded_graph.h DESTINATION include/tensorsift/engine COMPONENT library)
install(FILES graph/data_type.h graph/enum_names.h graph/graph.h graph/usage.h
        DESTINATION include/tensorsift/engine/graph COMPONENT library)
