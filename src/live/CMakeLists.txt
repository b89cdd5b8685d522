warpsight_folder(live
  SOURCES board.cpp gpu_watch.cpp http_server.cpp job_watch.cpp metrics.cpp prometheus_text.cpp
          terminal.cpp top.cpp top_screen.cpp
  USES session output
  LINKS ${EVENT_EXTRA_ARCHIVE} ${EVENT_CORE_ARCHIVE})
