warpsight_cuda_program(heat)
warpsight_cuda_program(sweep FLAGS ${WARPSIGHT_NVCC_LINK} DEPENDS warpsight)

add_executable(print_metrics print_metrics.cpp)
target_link_libraries(print_metrics PRIVATE warpsight::warpsight warpsight_warnings)
