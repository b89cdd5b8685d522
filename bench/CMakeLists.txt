warpsight_cuda_program(empty_kernels)

add_library(floor_tracer MODULE floor_tracer.cpp)
target_link_libraries(floor_tracer PRIVATE warpsight_driver)
warpsight_exports(floor_tracer ${CMAKE_CURRENT_SOURCE_DIR}/floor_tracer.map)
warpsight_static_runtime(floor_tracer)
