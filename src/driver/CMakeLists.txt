warpsight_folder(driver
  SOURCES contexts.cpp cuda.cpp cupti.cpp cupti_search.cpp nvml.cpp shared_library.cpp
  USES base
  LINKS warpsight_nvidia_headers)
