warpsight_folder(session
  SOURCES capture_claim.cpp capture_search.cpp check_options.cpp child.cpp diagnosis.cpp followed_job.cpp
          live_recording.cpp monitor.cpp range.cpp recorder.cpp recorder_library.cpp
          run.cpp setup.cpp
  USES record device analysis binary)
