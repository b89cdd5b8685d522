warpsight_folder(trace
  SOURCES batch_codec.cpp capture_follower.cpp capture_format.cpp capture_reader.cpp capture_writer.cpp
          column_codec.cpp control.cpp cuda_calls.cpp cuda_errors.cpp dictionary.cpp range_tracker.cpp
          read_ahead.cpp segment_reader.cpp summary.cpp
  USES base
  LINKS ${ZSTD_ARCHIVE})

# Reading a capture is mostly loops over columns, which -O2 does not vectorise.
target_compile_options(warpsight_trace PRIVATE -ftree-vectorize)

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
target_include_directories(warpsight_trace PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpsight_trace PRIVATE warpsight_nvidia_headers)
