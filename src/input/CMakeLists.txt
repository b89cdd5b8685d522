warpsight_folder(input
  SOURCES database.cpp inputs.cpp nsight_processes.cpp nsight_reader.cpp stamp_reader.cpp
  USES trace
  LINKS ${SQLITE_ARCHIVE} m)
