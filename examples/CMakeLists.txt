warpsight_cuda_program(heat)

add_executable(print_metrics print_metrics.cpp)
target_link_libraries(print_metrics PRIVATE warpsight::warpsight warpsight_warnings)
