warpsight_folder(model USES base)

# The runtime is usually linked statically, so it cannot be asked for the names of its errors.
foreach(header cuda.h driver_types.h)
  file(STRINGS ${WARPSIGHT_DIR_OF_cuda_h}/${header} lines
       REGEX "^ *(cudaError|CUDA_ERROR_)[A-Za-z0-9_]+ *= *[0-9]+")
  foreach(line ${lines})
    string(REGEX MATCH "([A-Za-z0-9_]+) *= *([0-9]+)" _ "${line}")
    string(APPEND error_names "{${CMAKE_MATCH_2}, \"${CMAKE_MATCH_1}\"},\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT cuda_error_names.inc CONTENT "${error_names}")
target_include_directories(warpsight_model PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpsight_model PRIVATE warpsight_nvidia_headers)
