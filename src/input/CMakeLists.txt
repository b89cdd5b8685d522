warpsight_folder(input
  SOURCES call_replay.cpp database.cpp inputs.cpp json_cursor.cpp nsight_processes.cpp
          nsight_reader.cpp pytorch_events.cpp pytorch_reader.cpp stamp_reader.cpp
          trace_event_file.cpp
  USES trace
  LINKS ${SQLITE_ARCHIVE} m)
