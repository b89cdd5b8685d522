warpsight_folder(base
  SOURCES files.cpp host.cpp input_file.cpp job.cpp kernel_names.cpp output_file.cpp scratch_file.cpp
          text.cpp units.cpp
  LINKS ${WARPSIGHT_FMT} Threads::Threads ${IBERTY_ARCHIVE} ${ZLIB_ARCHIVE} ${CMAKE_DL_LIBS})
target_compile_definitions(warpsight_base PUBLIC WARPSIGHT_VERSION="${PROJECT_VERSION}")
