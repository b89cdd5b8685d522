warpsight_folder(session
  SOURCES child.cpp diagnosis.cpp live_recording.cpp monitor.cpp range.cpp recorder.cpp recorder_library.cpp
          run.cpp
  USES record device analysis binary)
