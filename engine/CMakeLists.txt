add_subdirectory(graph)
add_subdirectory(device)
add_subdirectory(cudnn)
