warpsight_folder(session
  SOURCES child.cpp monitor.cpp run.cpp
  USES record device analysis)
