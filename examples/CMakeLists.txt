# -g1 is enough for lines, and compiles faster than -g.
warpsight_cuda_program(heat FLAGS -Xcompiler=-g1 -lineinfo)
warpsight_cuda_program(sweep FLAGS -Xcompiler=-g1 ${WARPSIGHT_NVCC_LINK} DEPENDS warpsight)

add_executable(print_metrics print_metrics.cpp)
target_link_libraries(print_metrics PRIVATE warpsight::warpsight warpsight_warnings)
