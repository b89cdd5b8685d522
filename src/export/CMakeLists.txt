warpsight_folder(export
  SOURCES chrome.cpp event_tables.cpp perfetto.cpp sqlite.cpp track_layout.cpp
  USES output)
target_include_directories(warpsight_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
